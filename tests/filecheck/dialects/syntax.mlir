// RUN: apfloat-opt %s | filecheck %s
// RUN: apfloat-opt %s --print-op-generic | xdsl-opt | filecheck %s

!h = !apfloat.float<f16>
!q = !apfloat.float<E4M3B-2FN>

func.func @syntax(%x: !h, %y: !q, %d: f64, %i: i16) {
  // CHECK: apfloat.constant "0.0999755859375" : !apfloat.float<e5m10>
  %tenth = apfloat.constant "0.1" : !h
  // CHECK-NEXT: apfloat.constant "0x1.999999999999999999999999999ap-4" : !apfloat.float<e15m112>
  %wide = apfloat.constant "0.1" : !apfloat.float<f128>
  // CHECK-NEXT: apfloat.constant "-inf" : !apfloat.float<e5m10>
  %lowest = apfloat.constant "-1e9" : !h
  // CHECK-NEXT: apfloat.add %x, %x : !apfloat.float<e5m10>
  %same = apfloat.add %x, %x to_nearest_even : (!h, !h) -> !h
  // CHECK-NEXT: apfloat.add %x, %y : (!apfloat.float<e5m10>, !apfloat.float<e4m3b-2fn>) -> !apfloat.float<e5m10>
  %mixed = apfloat.add %x, %y : (!h, !q) -> !h
  // CHECK-NEXT: apfloat.fma %x, %x, %x toward_zero flush saturate faithful {note} : !apfloat.float<e5m10>
  %fused = apfloat.fma %x, %x, %x faithful saturate flush toward_zero {note} : !h
  // CHECK-NEXT: apfloat.cmp olt, %x, %x flush : (!apfloat.float<e5m10>, !apfloat.float<e5m10>) -> i1
  %less = apfloat.cmp olt, %x, %x flush : !h
  // CHECK-NEXT: apfloat.is_class 0, %x : (!apfloat.float<e5m10>) -> i1
  %never = apfloat.is_class 0, %x : !h
  // CHECK-NEXT: apfloat.cast %d upward : (f64) -> !apfloat.float<e5m10>
  %narrow = apfloat.cast %d upward : (f64) -> !h
  // CHECK-NEXT: apfloat.cast_to_int %x signed toward_zero : (!apfloat.float<e5m10>) -> i30
  %whole = apfloat.cast_to_int %x toward_zero signed : (!h) -> i30
  // CHECK-NEXT: apfloat.from_bits %i : (i16) -> !apfloat.float<e5m10>
  %decoded = apfloat.from_bits %i : (i16) -> !h
  // CHECK-NEXT: apfloat.random{{$}}
  %r = apfloat.random
  // CHECK-NEXT: apfloat.add %x, %x stochastic(%r) flush : !apfloat.float<e5m10>
  %either = apfloat.add %x, %x flush stochastic(%r) : (!h, !h) -> !h
  // CHECK-NEXT: apfloat.cast_from_int %i signed stochastic(%r) : (i16) -> !apfloat.float<e5m10>
  %drawn = apfloat.cast_from_int %i stochastic(%r) signed : (i16) -> !h
  return
}
