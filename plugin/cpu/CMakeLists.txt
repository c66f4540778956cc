set(simd_sources simd/code_sums.cpp simd/descent.cpp simd/dots.cpp simd/functions.cpp simd/lines.cpp
                 simd/products.cpp simd/row_sums.cpp simd/slices.cpp simd/softmax.cpp
                 simd/uniforms.cpp)
sporadic_add_folder(cpu
  SOURCES device.cpp embedding.cpp lookup.cpp shard.cpp
          algorithms/arithmetic.cpp algorithms/bags.cpp algorithms/chain.cpp
          algorithms/coordinates.cpp algorithms/csr_batch.cpp algorithms/csr_transpose.cpp
          algorithms/dense_product.cpp algorithms/elements.cpp algorithms/folds.cpp
          algorithms/indices.cpp algorithms/merge.cpp algorithms/radix_sort.cpp
          algorithms/row_extremes.cpp algorithms/row_gather.cpp algorithms/scan.cpp
          algorithms/sketch.cpp algorithms/sliced_matrix.cpp algorithms/softmax.cpp
          algorithms/sparse_factor.cpp algorithms/working.cpp
          coo/cross.cpp coo/empty_rows.cpp coo/matmul.cpp coo/slice_grad.cpp coo/union.cpp
          csr/arithmetic.cpp csr/matmul.cpp csr/sparse_product.cpp csr/structure.cpp
          dense/array.cpp dense/eigen_log.cpp dense/elementwise.cpp dense/matmul.cpp
          dense/reduce.cpp dense/sort.cpp
          fusion/attention.cpp fusion/best_matches.cpp fusion/chain.cpp fusion/extreme_products.cpp
          fusion/layer_norm.cpp fusion/messages.cpp
          rows/builder.cpp rows/layers.cpp rows/lines.cpp rows/lookups.cpp rows/maps.cpp
          rows/moves.cpp rows/pooling.cpp rows/program.cpp rows/regions.cpp rows/trace.cpp
          set/list_diff.cpp set/operations.cpp set/unique.cpp
          text/case.cpp text/csv.cpp text/example.cpp text/hashes.cpp text/joins.cpp
          text/numbers.cpp text/regex.cpp text/strings.cpp text/unicode.cpp text/writer.cpp
          train/losses.cpp train/random.cpp train/updates.cpp
          ${simd_sources} ${unified_sources}
  USES sporadic_common sporadic_core sporadic_ops sporadic_runtime Boost::headers hwy::hwy
       imported::amd imported::farmhash imported::highwayhash imported::protozero
       imported::random123 PkgConfig::utf8proc)
target_include_directories(sporadic_cpu PRIVATE ../common)
set_source_files_properties(${unified_sources} PROPERTIES LANGUAGE CXX)

add_library(sporadic-re2 MODULE text/regex_engine.cpp)
target_link_libraries(sporadic-re2 PRIVATE PkgConfig::re2)
add_dependencies(sporadic sporadic-re2)
install(TARGETS sporadic-re2 DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Highway includes its files again for each instruction set.
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Neither changes a result. They let loops with a square root or a choice vectorise.
set_source_files_properties(simd/descent.cpp simd/functions.cpp algorithms/folds.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
set_source_files_properties(dense/eigen_log.cpp
  PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math")

if(NOT is_x86) # The last elements of a row must round as those in vectors do.
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
endif()

# Sums live in arrays of vectors, which SVE and RVV do not have. The later kinds of AVX-512 and NEON
# add nothing that the kernels use.
set(vectors "HWY_SCALAR|HWY_EMU128|HWY_SSSE3|HWY_SSE4|HWY_AVX2|HWY_AVX3|HWY_NEON")
if(hwy_VERSION VERSION_GREATER_EQUAL 1.1)
  string(APPEND vectors "|HWY_SSE2|HWY_NEON_WITHOUT_AES")
endif()
target_compile_definitions(sporadic_cpu PRIVATE "HWY_DISABLED_TARGETS=(~(${vectors}))")
