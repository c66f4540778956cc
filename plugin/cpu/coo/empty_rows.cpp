#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

void FillEmptyRows(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  auto* const is_empty = MutableData<bool>(context.AllocateOutput(2));
  auto* const new_places = MutableData<int64_t>(context.AllocateOutput(3));
  const Groups rows = GroupByKey(context, Column(context, x, 0), context.input(2).integer(0));
  const Pointers filled = PointersOfLengths(context, rows.size(), [=](int64_t row) {
    const int64_t length = rows.pointers[row + 1] - rows.pointers[row];
    is_empty[row] = length == 0;
    return std::max<int64_t>(length, 1);
  });
  // Calls `add(place, row)` for each new entry, and `move(place, entry)` for each old one.
  const auto for_each_place = [&](const auto& add, const auto& move) {
    ForEachRun(context, filled, [=](int64_t row, int64_t begin, int64_t end) {
      if (is_empty[row]) return add(begin, row);
      const int64_t shift = filled[row] - rows.pointers[row];
      for (int64_t place = begin; place < end; ++place) move(place, rows.order[place - shift]);
    });
  };

  auto* const indices = MutableData<int64_t>(context.AllocateOutput(0, {filled.back(), x.rank}));
  DispatchRank(x.rank, [&](auto rank) {
    for_each_place(
        [=](int64_t place, int64_t row) {
          for (int64_t d = 0; d < rank; ++d) indices[place * rank + d] = d == 0 ? row : 0;
        },
        [=, data = x.data()](int64_t place, int64_t entry) {
          for (int64_t d = 0; d < rank; ++d) indices[place * rank + d] = data[entry * rank + d];
          new_places[entry] = place;
        });
  });
  DispatchElement(context.output_dtype(1), [&]<class Element>() {
    const Element* const values = ElementsOf<Element>(context, context.input(1));
    const Element filler = *ElementsOf<Element>(context, context.input(3));
    WriteElements<Element>(context, 1, {filled.back()}, [&](Element* out) {
      for_each_place([=](int64_t place, int64_t /*row*/) { out[place] = filler; },
                     [=](int64_t place, int64_t entry) { out[place] = values[entry]; });
    });
  });
}

const KernelRegistration kFillEmptyRowsKernel(kPrimSparseFillEmptyRows, kCpu,
                                              MakeKernel(FillEmptyRows));

}  // namespace
}  // namespace sporadic::cpu
