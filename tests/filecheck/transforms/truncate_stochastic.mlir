// RUN: apfloat-opt %s -p 'apfloat-truncate{format=e5m10 rounding=stochastic seed=7},cse,canonicalize' | filecheck %s
// RUN: apfloat-opt %s -p 'apfloat-truncate{format=e5m10 rounding=stochastic seed=7},apfloat-lower' | filecheck %s --check-prefix=SEEDED
// RUN: apfloat-opt %s -p 'apfloat-truncate{format=e5m10 rounding=stochastic},apfloat-lower' | filecheck %s --check-prefix=UNSEEDED

// Equal ops draw apart, even on constants. A negation has nothing to round.
func.func private @twice() -> f64 {
  %tenth = arith.constant 0.1 : f64
  %first = arith.mulf %tenth, %tenth : f64
  %second = arith.mulf %tenth, %tenth : f64
  %negated = arith.negf %second : f64
  %larger = arith.maximumf %first, %negated : f64
  return %larger : f64
}
// CHECK:      %[[SEED:.*]] = arith.constant 7 : i64
// CHECK-NEXT: %[[R:.*]] = apfloat.random seed %[[SEED]]
// CHECK-NEXT: apfloat.mul %{{.*}} stochastic(%[[R]]) :
// CHECK-NEXT: %[[S:.*]] = apfloat.random seed %[[SEED]]
// CHECK-NEXT: apfloat.mul %{{.*}} stochastic(%[[S]]) :
// CHECK-NOT:  stochastic

func.func @main() -> f64 {
  %result = func.call @twice() : () -> f64
  return %result : f64
}
// SEEDED:     func.func private @twice(%{{\w+}}: i64) -> (f64, i64)
// SEEDED:     func.func @main() -> f64
// SEEDED-NOT: apfloat_reseed

// UNSEEDED:   func.func private @twice(%{{\w+}}: i64, %{{\w+}}: i64) -> (f64, i64)
// UNSEEDED:   func.func @main() -> f64
// UNSEEDED:   func.func @apfloat_reseed(%{{\w+}}: i64)
