#include <sporadic/internal/accumulator.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/string_writer.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "layout.h"
#include "number.h"

namespace sporadic {
namespace {

/// The position of each entry of a checked COO tensor.
class Positions {
 public:
  explicit Positions(const CooTensor& coo)
      : indices_(coo.indices.values<int64_t>()), rank_(coo.indices.dim(1)) {}
  std::span<const int64_t> operator[](int64_t entry) const {
    return indices_.subspan(entry * rank_, rank_);
  }
  bool Precedes(int64_t a, int64_t b) const {
    return std::ranges::lexicographical_compare((*this)[a], (*this)[b]);
  }

 private:
  std::span<const int64_t> indices_;
  int64_t rank_;
};

CooTensor Checked(const CooTensor& given) {
  const Shape shape = SpecOf(given).shape;
  if (given.values.rank() != 1 || !dtypes::kIndex.contains(given.indices.dtype()) ||
      given.indices.shape() != Shape{given.values.size(), shape.rank()}) {
    Fail("indices {}{} and values {} are not the entries of a tensor of shape {}",
         given.indices.dtype(), given.indices.shape(), given.values.shape(), shape);
  }
  CooTensor coo{ConvertDType(given.indices, DType::kInt64), given.values,
                ConvertDType(given.dense_shape, DType::kInt64)};
  const Positions positions(coo);
  for (int64_t entry = 0; entry < coo.values.size(); ++entry) {
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      if (const int64_t index = positions[entry][axis]; index < 0 || index >= shape[axis]) {
        Fail("indices[{}, {}] = {} is outside [0, {})", entry, axis, index, shape[axis]);
      }
    }
  }
  return coo;
}

/// The elements at `picks`, as a vector.
Tensor Pick(const Tensor& tensor, const std::vector<int64_t>& picks) {
  if (tensor.dtype() == DType::kString) {
    return Tensor::Of(NamesOf(picks, [&](int64_t i) { return tensor.string(i); }));
  }
  Tensor picked = Tensor::Uninitialized(tensor.dtype(), {std::ssize(picks)});
  const int64_t size = SizeOf(tensor.dtype());
  auto* to = static_cast<std::byte*>(picked.mutable_data());
  for (const int64_t i : picks) {
    to = std::copy_n(static_cast<const std::byte*>(tensor.data()) + i * size, size, to);
  }
  return picked;
}

CooTensor EntriesAt(const Tensor& dense, const std::vector<int64_t>& offsets) {
  const Shape& shape = dense.shape();
  Tensor indices = Tensor::Uninitialized(DType::kInt64, {std::ssize(offsets), shape.rank()});
  int64_t* position = indices.mutable_values<int64_t>().data();
  for (int64_t offset : offsets) {
    for (int64_t axis = shape.rank() - 1; axis >= 0; offset /= shape[axis--]) {
      position[axis] = offset % shape[axis];
    }
    position += shape.rank();
  }
  return {indices, Pick(dense, offsets), Tensor::Of<int64_t>({shape.begin(), shape.end()})};
}

std::vector<int64_t> NonZeroOffsets(const Tensor& dense) {
  std::vector<int64_t> offsets;
  Dispatch<dtypes::kAll>(dense.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < dense.size(); ++i) {
      if constexpr (std::is_same_v<T, std::string>) {
        if (!dense.string(i).empty()) offsets.push_back(i);
      } else {
        if (dense.values<T>()[i] != T{}) offsets.push_back(i);
      }
    }
  });
  return offsets;
}

/// Several entries at one position, and the entry of the result that they become.
struct Duplicates {
  size_t merged;
  std::span<const int64_t> entries;
};

template <class T>
bool IsFinite(T value) {
  return std::isfinite(std::real(+value)) && std::isfinite(std::imag(+value));
}

/// The sum of `values` at `entries`. Refuses one that overflows.
template <class T>
T Sum(std::span<const T> values, std::span<const int64_t> entries) {
  Unrounded<T> sum = values[entries[0]];
  for (const int64_t entry : entries.subspan(1)) {
    if constexpr (std::is_same_v<T, bool>) {
      sum = sum || values[entry];
    } else if constexpr (std::is_integral_v<T>) {
      if (__builtin_add_overflow(sum, values[entry], &sum)) {
        Fail("their sum does not fit {}", DTypeOf<T>());
      }
    } else {
      sum += values[entry];
    }
  }
  const auto total = static_cast<T>(sum);
  if (!IsFinite(total) &&
      std::ranges::all_of(entries, [&](int64_t k) { return IsFinite(values[k]); })) {
    Fail("their sum does not fit {}", DTypeOf<T>());
  }
  return total;
}

}  // namespace

CooTensor ToCoo(const AnyTensor& tensor) {
  if (const auto* coo = std::get_if<CooTensor>(&tensor)) return Checked(*coo);
  if (const auto* dense = std::get_if<Tensor>(&tensor)) {
    return EntriesAt(*dense, NonZeroOffsets(*dense));
  }
  CheckCsr(std::get<CsrTensor>(tensor));
  return CsrToCoo(std::get<CsrTensor>(tensor));
}

CooTensor EveryElement(const Tensor& dense) {
  std::vector<int64_t> offsets(dense.size());
  std::iota(offsets.begin(), offsets.end(), 0);
  return EntriesAt(dense, offsets);
}

Tensor ToDense(const AnyTensor& tensor) {
  if (const auto* dense = std::get_if<Tensor>(&tensor)) return *dense;
  const CooTensor coo = Canonical(ToCoo(tensor));
  const Shape shape = SpecOf(coo).shape;
  const Positions positions(coo);
  const auto offset_of = [&](int64_t entry) {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      offset = offset * shape[axis] + positions[entry][axis];
    }
    return offset;
  };

  if (coo.values.dtype() == DType::kString) {
    int64_t total = 0;
    for (int64_t k = 0; k < coo.values.size(); ++k) total += std::ssize(coo.values.string(k));
    StringWriter strings(shape, total);
    for (int64_t k = 0; k < coo.values.size(); ++k) strings.Set(offset_of(k), coo.values.string(k));
    return std::move(strings).Finish();
  }
  Tensor dense = Tensor::Zeros(coo.values.dtype(), shape);
  const int64_t size = SizeOf(dense.dtype());
  const auto* from = static_cast<const std::byte*>(coo.values.data());
  auto* to = static_cast<std::byte*>(dense.mutable_data());
  for (int64_t k = 0; k < coo.values.size(); ++k) {
    std::memcpy(to + offset_of(k) * size, from + k * size, size);
  }
  return dense;
}

CooTensor Canonical(const CooTensor& coo) {
  const Positions positions(coo);
  const int64_t count = coo.values.size();
  int64_t ordered = 1;
  while (ordered < count && positions.Precedes(ordered - 1, ordered)) ++ordered;
  if (ordered >= count) return coo;

  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return positions.Precedes(a, b); });
  std::vector<int64_t> firsts;
  std::vector<int64_t> indices;
  std::vector<Duplicates> duplicates;
  for (auto run = order.begin(); run != order.end();) {
    const auto end =
        std::find_if(run + 1, order.end(), [&](int64_t k) { return positions.Precedes(*run, k); });
    if (end - run > 1) duplicates.push_back({firsts.size(), {run, end}});
    firsts.push_back(*run);
    std::ranges::copy(positions[*run], std::back_inserter(indices));
    run = end;
  }

  Tensor values = Pick(coo.values, firsts);
  for (const Duplicates& group : duplicates) {
    const auto place = [&] {
      return fmt::format("the entries at {}", Shape(positions[group.entries[0]]));
    };
    Within(place, [&] {
      if (values.dtype() == DType::kString) Fail("strings cannot be summed");
      Dispatch<kFixedSizeDTypes>(values.dtype(), [&]<class T>() {
        values.mutable_values<T>()[group.merged] = Sum(coo.values.values<T>(), group.entries);
      });
    });
  }
  return {Tensor::Of(indices, {std::ssize(firsts), coo.indices.dim(1)}), values, coo.dense_shape};
}

}  // namespace sporadic
