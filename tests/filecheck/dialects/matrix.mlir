// RUN: apfloat-opt %s | apfloat-opt | filecheck %s
// RUN: apfloat-opt %s --print-op-generic | apfloat-opt -p canonicalize | filecheck %s

!a = !apfloat.matrix<3x2xf16>
!t = !apfloat.matrix<2x3xf16>
!c = !apfloat.matrix<3x3xe4m3b-2>

func.func private @tour(%m: memref<?xf16>, %i: index, %s: index) -> (!c, !c) {
  %a = apfloat.matrix_load %m[%i] : memref<?xf16> -> !a
  %b = apfloat.matrix_load %m[%i] stride %s : memref<?xf16> -> !a
  %sum = apfloat.add %a, %b upward : !a
  %t = apfloat.matrix_transpose %sum : (!a) -> !t
  %c = apfloat.matrix_multiply %a, %t accumulator !apfloat.float<f32> saturate fused to_odd flush {note} : (!a, !t) -> !c
  apfloat.matrix_store %t, %m[%i] stride %s : !t, memref<?xf16>
  %one = apfloat.constant "1" : !apfloat.float<f16>
  %ones = apfloat.cast %one : (!apfloat.float<f16>) -> !c
  return %c, %ones : !c, !c
}
// CHECK:      %a = apfloat.matrix_load %m[%i] : memref<?xf16> -> !apfloat.matrix<3x2xe5m10>
// CHECK-NEXT: %b = apfloat.matrix_load %m[%i] stride %s : memref<?xf16> -> !apfloat.matrix<3x2xe5m10>
// CHECK-NEXT: %sum = apfloat.add %a, %b upward : !apfloat.matrix<3x2xe5m10>
// CHECK-NEXT: %t = apfloat.matrix_transpose %sum : (!apfloat.matrix<3x2xe5m10>) -> !apfloat.matrix<2x3xe5m10>
// CHECK-NEXT: %c = apfloat.matrix_multiply %a, %t accumulator !apfloat.float<e8m23> fused to_odd flush saturate {note} : ({{.*}}) -> !apfloat.matrix<3x3xe4m3b-2>
// CHECK-NEXT: apfloat.matrix_store %t, %m[%i] stride %s : !apfloat.matrix<2x3xe5m10>, memref<?xf16>
// CHECK:      %ones = apfloat.cast %one : (!apfloat.float<e5m10>) -> !apfloat.matrix<3x3xe4m3b-2>
