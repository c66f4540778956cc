#pragma once

#include <complex>
#include <functional>
#include <random>
#include <vector>

#include "support/support.h"

namespace sporadic::test {

/// Small whole numbers, whose sums and products every dtype holds exactly or wraps.
using Exact = std::complex<double>;

std::vector<DType> Members(DTypeSet set);
/// From -3 to 3; with an imaginary part only for a complex `dtype`.
std::vector<Exact> RandomExact(std::mt19937& random, int64_t count, DType dtype);
/// Rounds to a float dtype, and wraps to an integer one. Other numbers than 0, which is false or
/// empty, stand for assorted bools and strings.
Tensor Make(const std::vector<Exact>& values, DType dtype, const Shape& shape);
Tensor MakeIndices(const std::vector<int64_t>& values, DType dtype);
/// Floats that make the order of a sum show in its bits.
Tensor RandomFloats(std::mt19937& random, const Shape& shape);
std::vector<int64_t> RandomIndices(std::mt19937& random, int64_t count, int64_t limit);
/// The sorted row of each entry: many rows are empty, most are short, and one has `longest`.
std::vector<int64_t> SkewedRows(std::mt19937& random, int64_t rows, int64_t longest);

/// Those that must give the bits of one thread. On a GPU, these runs show that each gives the same.
std::vector<int> FurtherThreadCounts();
/// A graph of one node called "n", whose inputs are fed. An undefined one is left out.
Tensor RunOp(PrimitivePtr primitive, const std::vector<Tensor>& inputs, int threads = 0);
/// Runs it at 1, 2 and 7 threads, and expects the same bits.
Tensor RunOpAtEveryThreadCount(PrimitivePtr primitive, const std::vector<Tensor>& inputs);

/// Calls `body` under each instruction set that this machine has, and the portable code.
void ForEachInstructionSet(const std::function<void()>& body);

/// Sets each element of the `corrupted` inputs in turn to values in and out of range, and expects
/// a refusal that names the node exactly when `is_valid` says no.
void ExpectCorruptionIsCaught(PrimitivePtr primitive, const std::vector<Tensor>& inputs,
                              const std::vector<size_t>& corrupted,
                              const std::function<bool(const std::vector<Tensor>&)>& is_valid);
bool IsWithin(const Tensor& indices, int64_t limit);
bool IsSorted(const Tensor& indices);

}  // namespace sporadic::test
