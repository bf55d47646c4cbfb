# RUN: apfloat-opt %s | filecheck %s --check-prefix=IMPORTED
# RUN: apfloat-opt %s -p apfloat-lower | filecheck %s


def return_arg(a: int, b: int, c: int) -> int:
    if b:
        return a
    else:
        return c


# IMPORTED:      pydm.func @return_arg ["a", "b", "c"] {
# IMPORTED-NEXT: ^{{.*}}(%a: i64, %b: i64, %c: i64):
# IMPORTED:        pydm.as_bool
# IMPORTED-NEXT:   pydm.if

# CHECK:      func.func @return_arg(%[[A:.*]]: i64, %[[B:.*]]: i64, %[[C:.*]]: i64) -> (i32, i64) {
# CHECK-NEXT:   %[[SUCCESS:.*]] = arith.constant 0 : i32
# CHECK-NEXT:   %[[ZERO:.*]] = arith.constant 0 : i64
# CHECK-NEXT:   %[[TRUTH:.*]] = arith.cmpi ne, %[[B]], %[[ZERO]] : i64
# CHECK-NEXT:   %[[RESULT:.*]] = arith.select %[[TRUTH]], %[[A]], %[[C]] : i64
# CHECK-NEXT:   func.return %[[SUCCESS]], %[[RESULT]] : i32, i64
# CHECK-NEXT: }
# CHECK-NOT:  func.func
