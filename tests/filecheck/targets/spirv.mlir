// RUN: apfloat-opt %s -t spirv-asm | filecheck %s
// RUN: apfloat-opt %s -t spirv-asm | apfloat-opt -f spvasm | filecheck %s --check-prefix=BACK

!x = !apfloat.float<e5m7>
func.func @scale(%m: memref<?x2xi16>, %x: !x) -> !x {
  %c = apfloat.constant "1.5" : !x
  %y = apfloat.mul %x, %c toward_zero flush : !x
  return %y : !x
}
// CHECK:      OpCapability ArbitraryPrecisionFloatingPointINTEL
// CHECK-NEXT: OpCapability ArbitraryPrecisionIntegersINTEL
// CHECK:      OpExtension "SPV_INTEL_arbitrary_precision_floating_point"
// CHECK:      LinkageAttributes "scale" Export
// CHECK-NEXT: UserSemantic "mlir: (memref<?x2xi16>, !apfloat.float<e5m7>) -> !apfloat.float<e5m7>"
// CHECK:      OpFunctionParameter %pointer_Generic_i16
// CHECK-NEXT: OpFunctionParameter %i64
// CHECK-NEXT: [[X:%\w+]] = OpFunctionParameter %i13
// CHECK-NEXT: OpLabel
// CHECK-NEXT: [[Y:%\w+]] = OpArbitraryFloatMulINTEL %i13 [[X]] 7 %i13_1984 7 7 0 1 0
// CHECK-NEXT: OpReturnValue [[Y]]

// BACK: apfloat.mul %{{\w+}}, %{{\w+}} toward_zero flush : !apfloat.float<e5m7>
// BACK: func.func @scale(%{{\w+}}: memref<?x2xi16>, %{{\w+}}: !apfloat.float<e5m7>) -> !apfloat.float<e5m7>
