"""SPIR-V assembly, with SPV_INTEL_arbitrary_precision_floating_point. See docs/spirv.md."""
