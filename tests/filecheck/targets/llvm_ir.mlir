// RUN: apfloat-opt %s --split-input-file -t llvm-ir | filecheck %s

// A function that cannot fail takes no frame, and its callers test nothing. Fast-math flags are dropped.
func.func private @square(%x: f64) -> f64 attributes {rtl.inline} {
  %y = arith.mulf %x, %x fastmath<fast> : f64
  return %y : f64
}
func.func private @rare(%x: f64) -> f64 attributes {rtl.cold} {
  %y = func.call @square(%x) : (f64) -> f64
  return %y : f64
}
func.func @malloc(%x: f64) -> f64 {
  %y = func.call @rare(%x) : (f64) -> f64
  return %y : f64
}
// CHECK:      define internal {double} @"func.square"(double [[X:%\w+]]) alwaysinline #0 {
// CHECK-NEXT:   = fmul double [[X]], [[X]]
// CHECK:      define internal preserve_mostcc {double} @"func.rare"(double %{{\w+}}) cold noinline #0 {
// CHECK-NOT:    br
// CHECK:      define i32 @"entry.malloc"(ptr noalias %frame) #0 {
// CHECK-NOT:    br
// CHECK:      attributes #0 = { nounwind }

// -----

// Only a divisor that may be zero makes a function one that can fail.
func.func @seventh(%x: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %y = arith.divsi %x, %seven : i32
  return %y : i32
}
func.func @ratio(%x: i32, %y: i32) -> i32 {
  %z = arith.divui %x, %y : i32
  return %z : i32
}
// CHECK:      define internal {i32} @"func.seventh"(i32 [[X:%\w+]]) #0 {
// CHECK-NEXT:   = sdiv i32 [[X]], 7
// CHECK:      define internal {i1, i32} @"func.ratio"(ptr %frame, i32 %{{\w+}}, i32 [[Y:%\w+]]) #0 {
// CHECK-NEXT:   = icmp ne i32 [[Y]], 0

// -----

// Our floats are lowered first, and every narrow float is an integer.
func.func @sum(%x: !apfloat.float<e4m3fn>, %h: f16) -> (!apfloat.float<e4m3fn>, f16) {
  %y = apfloat.add %x, %x : !apfloat.float<e4m3fn>
  %g = arith.addf %h, %h : f16
  return %y, %g : !apfloat.float<e4m3fn>, f16
}
// CHECK:      define internal {i8, i16} @"func.sum"(i8 %{{\w+}}, i16 %{{\w+}}) #0 {
