sporadic_add_room(cpu
  SOURCES device.cpp ragged.cpp segment.cpp shard.cpp text.cpp
          coo/count.cpp coo/cross.cpp coo/dense.cpp coo/empty_rows.cpp coo/rows.cpp
          coo/structure.cpp coo/union.cpp
          csr/arithmetic.cpp csr/plain.cpp csr/sparse_product.cpp csr/structure.cpp
          set/list_diff.cpp set/operations.cpp
          algorithms/arithmetic.cpp algorithms/coordinates.cpp algorithms/csr_batch.cpp
          algorithms/elements.cpp algorithms/indices.cpp algorithms/merge.cpp
          algorithms/radix_sort.cpp algorithms/row_gather.cpp algorithms/scan.cpp
          simd/row_sums.cpp
  USES sporadic_core sporadic_ops sporadic_runtime
       Boost::headers hwy::hwy imported::amd imported::farmhash imported::random123)

# Highway includes this file again for each instruction set.
set_source_files_properties(simd/row_sums.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Sums live in arrays of vectors, which SVE and RVV do not have. Below AVX2 there is no FMA, and
# Highway 1.0 widens a float16 infinity to 65536; such machines run the portable code.
target_compile_definitions(sporadic_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
