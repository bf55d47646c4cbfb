// RUN: apfloat-opt %s --print-op-generic | apfloat-opt -p canonicalize | filecheck %s

!h = !apfloat.float<e5m10>
!q = !apfloat.float<e4m3>
func.func @pairs(%x: !h) -> (!h, !h, !h, !q, !h, !h) {
  // CHECK: %a, %b = apfloat.sincos %x flush : !apfloat.float<e5m10>
  %a, %b = apfloat.sincos %x flush : (!h) -> (!h, !h)
  // CHECK: apfloat.sincospi %x upward : (!apfloat.float<e5m10>) -> (!apfloat.float<e5m10>, !apfloat.float<e4m3>)
  %c, %d = apfloat.sincospi %x upward : (!h) -> (!h, !q)
  // CHECK-NEXT: %e = apfloat.constant "-1.0"
  // CHECK-NEXT: %f = apfloat.constant "0.0"
  %angle = apfloat.constant "1.5" : !h
  %e, %f = apfloat.sincospi %angle : !h
  return %a, %b, %c, %d, %e, %f : !h, !h, !h, !q, !h, !h
}
