sporadic_add_room(cpu
  SOURCES csr.cpp device.cpp segment.cpp
          algorithms/indices.cpp algorithms/radix_sort.cpp algorithms/row_gather.cpp
          simd/row_sums.cpp
  USES sporadic_core sporadic_ops sporadic_runtime hwy::hwy)

# Sums live in arrays of vectors, which SVE and RVV do not have. Below AVX2 there is no FMA, and
# Highway 1.0 widens a float16 infinity to 65536; such machines run the portable code.
target_compile_definitions(sporadic_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
