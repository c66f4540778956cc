#include <sporadic/ops/ragged.h>

#include <vector>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// One partition, as runs of items that share a row. Row ids leave out the rows without items, of
/// which there may be any number.
struct Level {
  Pointers pointers;
  Order row_of_run;
};

class Ragged {
 public:
  /// `types` names the kind of each tensor in the list input `input`.
  Ragged(KernelContext& context, size_t input, const std::vector<std::string>& types,
         int64_t slices) {
    int64_t rows = kUnknown;
    for (size_t k = 0; k < types.size(); ++k) {
      const std::string name = fmt::format("{}[{}]", InputName(context, input), k);
      const Indices partition(name, context.input(input, k));
      const bool is_last = k + 1 == types.size();
      if (types[k] == "FIRST_DIM_SIZE") {
        rows = partition[0];
        if (rows < 0) Fail("{} = {} is negative", name, rows);
        continue;
      }
      if (types[k] == "ROW_SPLITS") {
        rows = MergeDims(partition.size() - 1, "the rows of " + name, rows, "the items before it");
        const int64_t items = is_last ? slices : partition[rows];
        levels_.push_back({CheckedPointers(context, partition, items), {}});
      } else {
        levels_.push_back(FromRowIds(context, partition, rows));
      }
      if (levels_.size() == 1) outer_rows_ = rows;
      rows = levels_.back().pointers.back();
    }
  }

  int64_t levels() const { return std::ssize(levels_); }
  /// The runs of the last level, over the value slices.
  Pointers runs() const { return levels_.back().pointers; }

  /// Gives the unknown ones of the first `levels() + 1` dims their natural size.
  Shape Complete(const KernelContext& context, Shape shape) const {
    if (shape[0] == kUnknown) shape[0] = outer_rows_;
    for (int64_t d = 1; d <= levels(); ++d) {
      if (shape[d] == kUnknown) shape[d] = LongestRow(context, levels_[d - 1].pointers);
    }
    return shape;
  }

  /// Calls `visit(axis, position)` for the coordinates that a run's slices share, innermost first.
  template <class Visit>
  void VisitCoordinates(int64_t run, const Visit& visit) const {
    for (int64_t axis = levels() - 1; axis > 0; --axis) {
      const int64_t item = levels_[axis].row_of_run[run];
      const Pointers outer = levels_[axis - 1].pointers;
      run = std::ranges::upper_bound(outer, item) - outer.begin() - 1;
      visit(axis, item - outer[run]);
    }
    visit(0, levels_[0].row_of_run[run]);
  }

 private:
  static Level FromRowIds(KernelContext& context, const Indices& row_ids, int64_t rows) {
    CheckSortedInRange(context, row_ids, {rows, "the rows of its level"});
    const std::span<const int64_t> ids = AsInt64(context, row_ids);
    const Groups runs = FindRuns(context, Coordinates::OfVector(ids, rows), 1);
    return {
        runs.pointers,
        {Tabulate<int64_t>(context, runs.size(), [=](int64_t g) { return ids[runs.first(g)]; })}};
  }

  int64_t outer_rows_ = 0;
  std::vector<Level> levels_;
};

class ToTensor final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    types_ = context.attr<std::vector<std::string>>("row_partition_types");
  }

  void Launch(KernelContext& context) const override {
    const Tensor& values = context.input(1);
    const Ragged x(context, 3, types_, values.dim(0));
    const Shape shape = x.Complete(context, context.output_shape(0));
    DispatchElement(values.dtype(), [&]<class Element>() {
      WriteElements<Element>(context, 0, shape, [&](Element* out) {
        if (shape.size() == 0) return;
        const Shape inner(std::span(values.shape().begin() + 1, values.shape().end()));
        FillWithDefault(context, inner, shape.size(), out);
        CopySlices(context, x, shape, inner.size(), ElementsOf<Element>(context, values), out);
      });
    });
  }

 private:
  template <class Element>
  static void FillWithDefault(KernelContext& context, const Shape& inner, int64_t size,
                              Element* out) {
    const Tensor& filler = context.input(2);
    const Element* const elements = ElementsOf<Element>(context, filler);
    if (filler.size() == 1) return Fill(context, out, size, *elements);
    const auto sources =
        OffsetsOfAll(context, inner, BroadcastStrides(filler.shape(), inner.rank()).begin());
    const int64_t width = std::ssize(sources);
    const auto fill_slice = [=](int64_t slice) {
      for (int64_t j = 0; j < width; ++j) out[slice * width + j] = elements[sources[j]];
    };
    ForEach(context, size / width, fill_slice, width);
  }

  template <class Element>
  static void CopySlices(const KernelContext& context, const Ragged& x, const Shape& shape,
                         int64_t width, const Element* in, Element* out) {
    const Shape strides = BroadcastStrides(shape, shape.rank());
    const auto copy_run = [&](int64_t run, int64_t begin, int64_t end) {
      const int64_t first = x.runs()[run];
      int64_t count = std::min(end - first, shape[x.levels()]) - (begin - first);
      int64_t offset = (begin - first) * width;
      x.VisitCoordinates(run, [&](int64_t axis, int64_t position) {
        if (position >= shape[axis]) count = 0;
        if (count > 0) offset += position * strides[axis];
      });
      if (count > 0) std::copy_n(in + begin * width, count * width, out + offset);
    };
    ForEachRun(context, x.runs(), copy_run, width);
  }

  std::vector<std::string> types_;
};

class ToSparse final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    types_.assign(context.node().inputs[0].size(), "ROW_SPLITS");
  }

  void Launch(KernelContext& context) const override {
    const Tensor& values = context.input(1);
    const Ragged x(context, 0, types_, values.dim(0));
    Shape dims = Shape::Unknown(x.levels() + 1);
    for (int64_t d = 1; d < values.rank(); ++d) dims.push_back(values.dim(d));
    dims = x.Complete(context, dims);
    SetDims(context, 2, dims);
    context.SetOutput(1, values.Reshape({values.size()}));

    auto* const out = MutableData<int64_t>(context.AllocateOutput(0));
    if (values.size() == 0) return;
    const int64_t width = values.size() / values.dim(0);
    const int64_t rank = dims.rank();
    const auto write_run = [&](int64_t run, int64_t begin, int64_t end) {
      int64_t* row = out + begin * width * rank;
      std::fill_n(row, rank, 0);
      x.VisitCoordinates(run, [=](int64_t axis, int64_t position) { row[axis] = position; });
      row[x.levels()] = begin - x.runs()[run];
      // Each further row counts up from the one before.
      for (row += rank; row < out + end * width * rank; row += rank) {
        int64_t d = rank - 1;
        for (; row[d - rank] + 1 == dims[d]; --d) row[d] = 0;
        row[d] = row[d - rank] + 1;
        while (--d >= 0) row[d] = row[d - rank];
      }
    };
    ForEachRun(context, x.runs(), write_run, width);
  }

 private:
  std::vector<std::string> types_;
};

const KernelRegistration kRaggedKernels[] = {
    {kPrimRaggedTensorToTensor, kCpu, MakeKernel<ToTensor>()},
    {kPrimRaggedTensorToSparse, kCpu, MakeKernel<ToSparse>()},
};

}  // namespace
}  // namespace sporadic::cpu
