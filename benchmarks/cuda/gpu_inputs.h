#pragma once

#include <sporadic/sporadic.h>

#include <random>

// The inputs of the GPU benchmark, on the host. docs/benchmarks.md describes them.

namespace benchmark {

using Random = std::mt19937_64;

sporadic::Tensor RandomFloats(Random& random, const sporadic::Shape& shape);
sporadic::Tensor RandomIntegers(Random& random, const sporadic::Shape& shape, int64_t limit);

struct Matrix {
  int size;
  sporadic::CsrTensor csr;
  sporadic::CooTensor coo;
};
Matrix Rmat(Random& random, int scale);
Matrix Stencil(Random& random, int side);
sporadic::CooTensor Shuffled(Random& random, const sporadic::CooTensor& matrix);

struct Bags {
  sporadic::Tensor ids;
  sporadic::Tensor segment_ids;
  sporadic::Tensor splits;
};
Bags ZipfBags(Random& random, int count, int vocabulary);

}  // namespace benchmark
