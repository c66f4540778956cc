#include "gpu_inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace benchmark {
namespace {

using namespace sporadic;

std::vector<int64_t> Permutation(Random& random, int64_t size) {
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

/// From ascending row-major offsets.
Matrix MatrixOf(Random& random, int size, const std::vector<int64_t>& offsets) {
  std::vector<int32_t> pointers(size + 1);
  std::vector<int32_t> columns;
  std::vector<int64_t> pairs;
  for (const int64_t offset : offsets) {
    ++pointers[offset / size + 1];
    columns.push_back(static_cast<int32_t>(offset % size));
    pairs.insert(pairs.end(), {offset / size, offset % size});
  }
  std::partial_sum(pointers.begin(), pointers.end(), pointers.begin());
  const Tensor values = RandomFloats(random, {std::ssize(columns)});
  return {size,
          {Tensor::Of(pointers), Tensor::Of(columns), values, Tensor::Of<int32_t>({size, size})},
          {Tensor::Of(pairs, {values.size(), 2}), values, Tensor::Of<int64_t>({size, size})}};
}

}  // namespace

Tensor RandomFloats(Random& random, const Shape& shape) {
  Tensor tensor = Tensor::Uninitialized(DType::kFloat32, shape);
  for (float& value : tensor.mutable_values<float>())
    value = static_cast<float>(random() >> 40) * 0x1p-24F;
  return tensor;
}

Tensor RandomIntegers(Random& random, const Shape& shape, int64_t limit) {
  Tensor tensor = Tensor::Uninitialized(DType::kInt64, shape);
  for (int64_t& value : tensor.mutable_values<int64_t>())
    value = static_cast<int64_t>(random() % limit);
  return tensor;
}

Matrix Rmat(Random& random, int scale) {
  const std::vector<int64_t> labels = Permutation(random, int64_t{1} << scale);
  std::vector<int64_t> offsets(16 * labels.size());
  for (int64_t& offset : offsets) {
    size_t row = 0;
    size_t column = 0;
    for (uint64_t level = 0, bits = 0; std::cmp_less(level, scale); ++level, bits /= 100) {
      if (level % 6 == 0) bits = random();
      const uint64_t percent = bits % 100;
      row = 2 * row + (percent >= 76 ? 1 : 0);
      column = 2 * column + ((percent >= 57 && percent < 76) || percent >= 95 ? 1 : 0);
    }
    offset = labels[row] << scale | labels[column];
  }
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return MatrixOf(random, 1 << scale, offsets);
}

Matrix Stencil(Random& random, int side) {
  const int size = side * side * side;
  std::vector<int64_t> offsets;
  for (int cell = 0; cell < size; ++cell) {
    for (int move = 0; move < 27; ++move) {
      const int x = cell / side / side + move / 9 - 1;
      const int y = cell / side % side + move / 3 % 3 - 1;
      const int z = cell % side + move % 3 - 1;
      if (std::min({x, y, z}) >= 0 && std::max({x, y, z}) < side)
        offsets.push_back((int64_t{cell} * side + x) * side * side + int64_t{y} * side + z);
    }
  }
  return MatrixOf(random, size, offsets);
}

CooTensor Shuffled(Random& random, const CooTensor& matrix) {
  const std::span<const int64_t> sorted = matrix.indices.values<int64_t>();
  std::vector<int64_t> pairs;
  for (const int64_t k : Permutation(random, matrix.values.size()))
    pairs.insert(pairs.end(), {sorted[2 * k], sorted[2 * k + 1]});
  return {Tensor::Of(pairs, matrix.indices.shape()), matrix.values, matrix.dense_shape};
}

Bags ZipfBags(Random& random, int count, int vocabulary) {
  std::discrete_distribution<int> rank(vocabulary, 0.5, vocabulary + 0.5,
                                       [](double r) { return std::pow(r, -1.05); });
  const std::vector<int64_t> labels = Permutation(random, vocabulary);
  std::vector<int32_t> ids;
  std::vector<int32_t> segment_ids;
  std::vector<int32_t> splits{0};
  for (int bag = 0; bag < count; ++bag) {
    segment_ids.resize(ids.size() + 1 + random() % 79, bag);
    while (ids.size() < segment_ids.size())
      ids.push_back(static_cast<int32_t>(labels[rank(random)]));
    splits.push_back(static_cast<int32_t>(ids.size()));
  }
  return {Tensor::Of(ids), Tensor::Of(segment_ids), Tensor::Of(splits)};
}

}  // namespace benchmark
