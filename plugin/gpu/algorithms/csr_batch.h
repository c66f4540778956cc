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

/// Outputs 1 to 3 of a batch with so many `entries`, for one kernel to fill.
struct BatchCells {
  BatchCells(KernelContext& context, int64_t batch, int64_t height, int64_t entries);

  int64_t pointer_count() const { return matrices.size() + pointers.size(); }
  /// Call it for each i below that. `start_of(row)` is where a stacked row starts.
  template <class StartOf>
  __device__ void SetPointer(int64_t i, const StartOf& start_of) const {
    if (i < pointers.size()) {
      const int64_t b = i / (rows + 1);
      pointers.Set(i, start_of(i - b) - start_of(b * rows));
    } else if (const int64_t b = i - pointers.size(); b < matrices.size()) {
      matrices.Set(b, start_of(b * rows));
    }
  }

  IndexCells matrices;
  IndexCells pointers;
  IndexCells columns;
  int64_t rows;
};

}  // namespace sporadic::gpu
