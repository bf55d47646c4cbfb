# RUN: apfloat-opt %s -p apfloat-lower --print-debuginfo | filecheck %s


def return_arg(a, b, c):
    if b:
        return a
    else:
        return c


# CHECK:     func.func @return_arg(%heap: memref<?xi8>{{.*}}) -> (i32, i128) {
# CHECK:       func.call @pydmrtl$object_as_bool({{.*}} loc("{{.*}}return_arg_dynamic.py":5:8)
# CHECK:     func.func private @pydmrtl$object_as_bool(
# CHECK:       arith.cmpf une, {{.*}} loc("{{.*}}booleans.py":
# CHECK-NOT: variant.
