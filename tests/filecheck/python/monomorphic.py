# RUN: apfloat-opt %s -p apfloat-lower | filecheck %s
# RUN: apfloat-opt %s -p 'apfloat-truncate{format=f16 functions=scaled}' | filecheck %s --check-prefix=MARKED


def _halve(x):
    return x / 2


def scaled(x: float, low: int, high: int):
    return _halve(x) + min(low, high)


# No box, no type code, and no status on a call that cannot fail.
# CHECK:      func.func @scaled(%{{.*}}: f64, %{{.*}}: i64, %{{.*}}: i64) -> (i32, f64) {
# CHECK-NEXT:   arith.constant 0 : i32
# CHECK-NEXT:   func.call @_halve{{.*}} : (f64) -> f64
# CHECK-NEXT:   arith.minsi
# CHECK-NEXT:   arith.sitofp
# CHECK-NEXT:   arith.addf
# CHECK-NEXT:   func.return

# The callee needs no mark, since a call hands the format on.
# MARKED: pydm.func @scaled {{.*}} precision {format = "e5m10", rounding = "to_nearest_even"
# MARKED: pydm.func @_halve ["x"] visibility "private" {
