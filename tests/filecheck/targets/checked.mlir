// RUN: apfloat-opt %s -t llvm-ir | filecheck %s --check-prefix=PLAIN
// RUN: apfloat-opt %s -t 'llvm-ir{checked=true}' | filecheck %s

func.func @element(%m: memref<4xf64>, %i: index) -> f64 {
  %x = memref.load %m[%i] : memref<4xf64>
  return %x : f64
}
// PLAIN-NOT: icmp
// PLAIN:     load double
// CHECK:     icmp ult i64 %{{\w+}}, 4
// CHECK:     load double
