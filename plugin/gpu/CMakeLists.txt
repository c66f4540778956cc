# The same kernels make two devices: "gpu", by nvcc, and "gpu-emulated", by the host compiler.
set(features embedding.cu lookup.cu set.cu shard.cu)
set(sparse coo/cross.cu coo/matmul.cu coo/structure.cu coo/union.cu
           csr/add.cu csr/graph_layers.cu csr/matmul.cu csr/sparse_product.cu csr/structure.cu)
set(dense dense/array.cu dense/elementwise.cu dense/lines.cu dense/matmul.cu
          dense/reduce.cu)
set(fusion fusion/attention.cu fusion/chain.cu fusion/columns.cu fusion/lookups.cu
           fusion/messages.cu)
set(train train/losses.cu train/random.cu train/updates.cu)
set(algorithms
  algorithms/arithmetic.cu algorithms/coordinates.cu algorithms/csr_batch.cu
  algorithms/elements.cu algorithms/folds.cu algorithms/indices.cu algorithms/loops.cu
  algorithms/row_gather.cu algorithms/row_tiles.cu algorithms/softmax.cu algorithms/working.cu)
set(unified ${unified_sources})

set(runtime runtime/card.cpp runtime/commands.cpp runtime/queue.cpp)
list(TRANSFORM runtime PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

set(groups features sparse dense fusion train algorithms unified)
if(SPORADIC_GROUP_SIZE EQUAL 0)
  set(all ${features} ${sparse} ${dense} ${fusion} ${train} ${algorithms} ${unified})
  set(groups all)
endif()

# CMake joins CUDA sources only from version 3.31 on.
foreach(group IN LISTS groups)
  list(TRANSFORM ${group} PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]"
       OUTPUT_VARIABLE sources)
  if(SPORADIC_JOIN_SOURCES)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)")
    list(JOIN sources "\n" includes)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${group}.cu)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${includes}\n")
  endif()
  list(APPEND kernel_sources ${sources})
endforeach()

# Adds the plugin of a device, with the back end in the current folder.
function(sporadic_add_gpu device)
  add_library(${device} MODULE ${kernel_sources} ${runtime} ${ARGN})
  target_include_directories(${device} PRIVATE . .. ../../common)
  target_link_libraries(${device} PRIVATE sporadic_internals imported::random123)
  set_target_properties(${device} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sporadic
    INSTALL_RPATH "$ORIGIN/..")
  set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  install(TARGETS ${device} DESTINATION ${CMAKE_INSTALL_LIBDIR}/sporadic)
endfunction()

if(SPORADIC_CUDA)
  add_subdirectory(cuda)
endif()
if(SPORADIC_BUILD_TESTS)
  add_subdirectory(emulated)
endif()
