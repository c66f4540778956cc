#pragma once

#include "algorithms/indices.h"
#include "unified/csr.h"

namespace sporadic::gpu {

/// The positions of a `CsrBatch`, for kernels to capture.
struct CsrPattern {
  explicit CsrPattern(const CsrBatch& x)
      : batch(x.batch),
        rows(x.rows),
        columns(x.columns),
        pointers(x.pointers),
        indices(x.indices()) {}

  __host__ __device__ int64_t entries() const { return indices.size(); }

  int64_t batch;
  int64_t rows;
  int64_t columns;
  Pointers pointers;
  Indices indices;
};

}  // namespace sporadic::gpu
