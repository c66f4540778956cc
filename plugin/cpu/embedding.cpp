#include <sporadic/internal/combiner.h>
#include <sporadic/ops/embedding.h>
#include <sporadic/ops/nn.h>

#include "algorithms/working.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

class SafeLookup final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    validates_ = context.attr<bool>("validate_indices");
    divisor_ = DivisorOf(context.node().attrs);
    if (context.node().attrs.contains("default_id"))
      default_id_ = context.attr<int64_t>("default_id");
  }

  void Launch(KernelContext& context) const override {
    const auto [params, indices, given_ids, dense_shape] = context.inputs<4>();
    const std::span<const int64_t> ids = AsInt64(context, IndexInput(context, 2));
    const Tensor* const weights = context.list_size(4) > 0 ? &context.input(4) : nullptr;
    const Shape dims = DimsIn(dense_shape);
    if (int64_t size = 0; validates_ && __builtin_mul_overflow(dims[0], dims[1], &size)) {
      Fail("the shape {} has more elements than int64 can count", dims);
    }
    // Most requests drop nothing and are valid, which one pass shows.
    Order kept;
    int64_t count = std::ssize(ids);
    if (DropsByWeight(weights) || FirstFault(context, dims, ids, kept, count)) {
      kept = {KeptEntries(context, ids, weights)};
      count = std::ssize(kept.positions);
      if (validates_) CheckedCoordinates(context, "indices", indices, dims);
      if (const auto i = FirstFault(context, dims, ids, kept, count))
        RefuseEntry(context, dims, kept[*i]);
    }

    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    const auto row_of = [=, data = Data<int64_t>(indices)](int64_t i) { return data[2 * kept[i]]; };
    const Groups bags =
        GroupByKey(context, Tabulate<int64_t>(context, count, row_of), result.dim(0));
    RowGather gather{
        .pointers = bags.pointers, .sources = {"ids", ids}, .source_bound = kParamsRows};
    Tensor taken = weights != nullptr ? *weights : Tensor();
    if (count < std::ssize(ids) || !bags.order.is_identity()) {
      const auto entries = Compose(context, kept, bags.order).positions;
      gather.sources = {"ids", Tabulate<int64_t>(context, std::ssize(entries),
                                                 [=](int64_t i) { return ids[entries[i]]; })};
      if (weights != nullptr) {
        taken = ScratchTensor(context, weights->dtype(), {std::ssize(entries)});
        Take(context, *weights, entries, taken);
      }
    }
    PoolBags(context, gather, taken, divisor_, params, result);
    if (default_id_) FillEmptyBags(context, bags.pointers, params, result);
  }

 private:
  bool DropsByWeight(const Tensor* weights) const {
    return weights != nullptr && divisor_ != Divisor::kOne;
  }

  std::span<int64_t> KeptEntries(KernelContext& context, std::span<const int64_t> ids,
                                 const Tensor* weights) const {
    if (!DropsByWeight(weights)) {
      return Select(context, std::ssize(ids), [=](int64_t k) { return ids[k] >= 0; });
    }
    const Tensor wide = Widened(context, *weights);
    return Dispatch<kWorkingFloats>(wide.dtype(), [&]<class Float>() {
      return Select(context, std::ssize(ids), [=, weight = Data<Float>(wide)](int64_t k) {
        return ids[k] >= 0 && weight[k] > 0;
      });
    });
  }

  /// The first of `count` entries that lies outside the shape, or whose id is no row of the table.
  static std::optional<int64_t> FirstFault(const KernelContext& context, const Shape& dims,
                                           std::span<const int64_t> ids, Order entries,
                                           int64_t count) {
    return FindFirst(
        context, 0, count,
        [=, indices = Data<uint64_t>(context.input(1)), rows = static_cast<uint64_t>(dims[0]),
         columns = static_cast<uint64_t>(dims[1]),
         vocabulary = context.input(0).dim(0)](int64_t i) {
          const int64_t k = entries[i];
          return indices[2 * k] >= rows || indices[2 * k + 1] >= columns || ids[k] < 0 ||
                 ids[k] >= vocabulary;
        });
  }

  [[noreturn]] static void RefuseEntry(const KernelContext& context, const Shape& dims, int64_t k) {
    for (const int64_t axis : {0, 1}) {
      const int64_t place = context.input(1).integer(2 * k + axis);
      if (place >= 0 && place < dims[axis]) continue;
      Refuse(OutsideShapeMessage("indices"), k, axis, place, dims[axis], axis);
    }
    Refuse(OutsideMessage("ids", {context.input(0).dim(0), kParamsRows}), k,
           context.input(2).integer(k));
  }

  void FillEmptyBags(const KernelContext& context, Pointers bags, const Tensor& params,
                     Tensor& result) const {
    const int64_t bytes = result.byte_size() / result.dim(0);
    ForEach(context, result.dim(0),
            [=, row = Data<char>(params) + default_id_.value_or(0) * bytes,
             out = MutableData<char>(result)](int64_t bag) {
              if (bags[bag] == bags[bag + 1]) std::copy_n(row, bytes, out + bag * bytes);
            });
  }

  Divisor divisor_ = Divisor::kOne;
  bool validates_ = true;
  std::optional<int64_t> default_id_;
};

void PoolRaggedBags(KernelContext& context) {
  const Indices ids = IndexInput(context, 1);
  const Pointers bags = CheckedPointers(context, IndexInput(context, 2), ids.size());
  PoolBags(context, {.pointers = bags, .sources = ids, .source_bound = kParamsRows},
           context.input(3), DivisorOf(context.node().attrs), context.input(0),
           context.AllocateOutput(0));
}

const KernelRegistration kEmbeddingKernels[] = {
    OnDevice(kPrimEmbeddingBag, PoolRaggedBags),
    OnDevice(kPrimSafeEmbeddingLookup, MakeKernel<SafeLookup>()),
};

}  // namespace
}  // namespace sporadic::cpu
