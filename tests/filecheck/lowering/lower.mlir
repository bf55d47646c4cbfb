// RUN: apfloat-opt %s -p apfloat-lower | filecheck %s --check-prefixes=CHECK,AUTO
// RUN: apfloat-opt %s -p 'apfloat-lower{lowering=integer}' | filecheck %s --check-prefixes=CHECK,INTEGER

!f = !apfloat.float<e5m7>

// One helper serves both products. Carriers stay behind private signatures.
func.func private @cube(%x: !f) -> !f {
  %square = apfloat.mul %x, %x : !f
  %cube = apfloat.mul %square, %x : !f
  return %cube : !f
}
// AUTO:         func.func private @cube(%x: f64) -> f64 {
// AUTO-NEXT:      func.call @rtl$entries.on_carriers$mul_e5m7(
// AUTO-NEXT:      func.call @rtl$entries.on_carriers$mul_e5m7(
// INTEGER:      func.func private @cube(%x: i13) -> i13 {
// INTEGER-NEXT:   func.call @rtl$entries.on_codes$mul_e5m7(
// INTEGER-NEXT:   func.call @rtl$entries.on_codes$mul_e5m7(

func.func @entry(%x: !f, %out: memref<!f>) -> !f {
  %y = func.call @cube(%x) : (!f) -> !f
  memref.store %y, %out[] : memref<!f>
  %z = "test.op"(%y) : (!f) -> !f
  return %z : !f
}
// CHECK: func.func @entry(%x: i16, %out: memref<i16>) -> i16 {
// CHECK:   memref.store %{{.*}}, %out[] : memref<i16>
// CHECK:   "test.op"(%{{.*}}) : (i16) -> i16

// Only what is used is linked.
// CHECK-NOT:   apfloat
// CHECK-NOT:   .add$
// AUTO-NOT:    softfloat
// INTEGER-NOT: f64
