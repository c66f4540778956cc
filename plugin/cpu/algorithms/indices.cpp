#include "unified/indices.h"

#include <algorithm>

namespace sporadic::cpu {

void IndexWriter::RefuseTooWide(std::string_view name, int64_t value) {
  Refuse(TooWideMessage(name), value);
}

IndexWriter AllocateIndices(KernelContext& context, size_t output, Shape shape) {
  return {context.node().primitive->outputs[output].name,
          context.AllocateOutput(output, std::move(shape))};
}

Finding FindDecrease(KernelContext& context, const Indices& indices) {
  return indices.Visit([&](const auto* elements) {
    return FindFirst(context, 1, indices.size(),
                     [=](int64_t i) { return elements[i] < elements[i - 1]; });
  });
}

Finding FindOutside(KernelContext& context, const Indices& indices, int64_t limit) {
  return indices.Visit([&]<class Index>(const Index* elements) {
    using Unsigned = std::make_unsigned_t<Index>;
    return FindFirst(context, 0, indices.size(), [=, end = UnsignedLimit<Index>(limit)](int64_t i) {
      return static_cast<Unsigned>(elements[i]) >= end;
    });
  });
}

std::span<int64_t> Widen(KernelContext& context, const Indices& indices) {
  return indices.Visit([&](const auto* elements) {
    return Tabulate<int64_t>(context, indices.size(), [=](int64_t i) { return elements[i]; });
  });
}

Pointers PointersOfSorted(KernelContext& context, const Indices& ids, int64_t rows) {
  // The most rows are refused for their size, like any number near it.
  const std::span<int64_t> scratch = context.Scratch<int64_t>(std::min(rows, INT64_MAX - 1) + 1);
  int64_t* const pointers = scratch.data();
  const auto id_before = [&](int64_t k) { return k == 0 ? -1 : ids[k - 1]; };
  // A chunk writes the pointers of the rows that start in it. Unlike a search for the places where
  // the id changes, these loops have no branch that depends on the data.
  ForEachChunk(context, ids.size(), [&](int64_t begin, int64_t end) {
    const int64_t first_row = id_before(begin) + 1;
    const int64_t last_row = id_before(end);
    std::fill(pointers + first_row, pointers + last_row + 1, end);
    // Where rows are long, a sample of the ids comes close to each start, and counting finds it.
    const int64_t stride = last_row - first_row < (end - begin) / 16 ? 8 : 1;
    ids.Visit([=](const auto* id) {
      const int64_t first = std::lower_bound(id + begin, id + end, first_row) - id;
      for (int64_t k = end - 1; k >= first; k -= stride) pointers[id[k]] = k;
      for (int64_t row = last_row - 1; row >= first_row; --row) {
        pointers[row] = std::min(pointers[row], pointers[row + 1]);
      }
      for (int64_t row = first_row; stride > 1 && row <= last_row; ++row) {
        pointers[row] -= std::count_if(id + std::max(first, pointers[row] - stride + 1),
                                       id + pointers[row], [=](int64_t own) { return own >= row; });
      }
    });
  });
  std::fill(pointers + id_before(ids.size()) + 1, pointers + rows + 1, ids.size());
  return scratch;
}

Groups GroupIds(KernelContext& context, const Tensor& ids, int64_t count) {
  const auto key = [=, given = Indices("ids", ids)](int64_t k) {
    return IsOutside(given[k], count) ? count : given[k];
  };
  return GroupKept(context, Tabulate(context, ids.size(), key), count);
}

}  // namespace sporadic::cpu
