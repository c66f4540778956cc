sporadic_add_folder(common
  SOURCES attention.cpp chains.cpp control.cpp layer_norm.cpp messages.cpp refusals.cpp strided.cpp
  USES sporadic_core sporadic_ops sporadic_runtime)

# Not part of this folder: each device compiles these itself, over its own primitives.h.
set(unified arithmetic.cu attention.cu coo.cu csr.cu csr_products.cu dense.cu edges.cu embedding.cu
            features.cu indices.cu products.cu ragged.cu sampling.cu scatter.cu segment.cu sort.cu)
list(TRANSFORM unified PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/unified/)
set(unified_sources ${unified} PARENT_SCOPE)
