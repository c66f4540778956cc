#include <sporadic/internal/combiner.h>
#include <sporadic/ops/nn.h>

#include "algorithms/bags.h"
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
    const std::span<int64_t> kept = KeptEntries(context, ids, weights);
    if (validates_) CheckDropped(context, kept.size() < ids.size());
    Check(context, kept, ids);

    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    const auto row_of = [=, data = Data<int64_t>(indices)](int64_t i) { return data[2 * kept[i]]; };
    const Groups bags =
        GroupByKey(context, Tabulate<int64_t>(context, std::ssize(kept), row_of), result.dim(0));
    RowGather gather{
        .pointers = bags.pointers, .sources = {"ids", ids}, .source_bound = kParamsRows};
    Tensor taken = weights != nullptr ? *weights : Tensor();
    if (kept.size() < ids.size() || !bags.order.is_identity()) {
      const auto entries = Compose(context, {kept}, bags.order).positions;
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
  std::span<int64_t> KeptEntries(KernelContext& context, std::span<const int64_t> ids,
                                 const Tensor* weights) const {
    if (weights == nullptr || divisor_ == Divisor::kOne) {
      return Select(context, std::ssize(ids), [=](int64_t k) { return ids[k] >= 0; });
    }
    const Tensor wide = Widened(context, *weights);
    return Dispatch<kWorkingFloats>(wide.dtype(), [&]<class Float>() {
      return Select(context, std::ssize(ids), [=, weight = Data<Float>(wide)](int64_t k) {
        return ids[k] >= 0 && weight[k] > 0;
      });
    });
  }

  static void CheckDropped(KernelContext& context, bool are_any) {
    const Shape dims = DimsIn(context.input(3));
    if (int64_t size = 0; __builtin_mul_overflow(dims[0], dims[1], &size)) {
      Fail("the shape {} has more elements than int64 can count", dims);
    }
    if (are_any) CheckedCoordinates(context, "indices", context.input(1), dims);
  }

  static void Check(const KernelContext& context, std::span<const int64_t> kept,
                    std::span<const int64_t> ids) {
    const auto* const indices = Data<uint64_t>(context.input(1));
    const Shape dims = DimsIn(context.input(3));
    const auto is_outside = [=, rows = static_cast<uint64_t>(dims[0]),
                             columns = static_cast<uint64_t>(dims[1])](int64_t k) {
      return indices[2 * k] >= rows || indices[2 * k + 1] >= columns;
    };
    const int64_t vocabulary = context.input(0).dim(0);
    const auto fault = FindFirst(context, 0, std::ssize(kept), [=](int64_t i) {
      return is_outside(kept[i]) || ids[kept[i]] >= vocabulary;
    });
    if (!fault) return;
    const int64_t k = kept[*fault];
    if (is_outside(k)) {
      const Tensor& given = context.input(1);
      Fail("indices[{}] = ({}, {}) is outside the shape {}", k, given.integer(2 * k),
           given.integer(2 * k + 1), dims);
    }
    Refuse(OutsideMessage("ids", {vocabulary, kParamsRows}), k, ids[k]);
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

const KernelRegistration kSafeLookupKernel(kPrimSafeEmbeddingLookup, kCpu,
                                           MakeKernel<SafeLookup>());

}  // namespace
}  // namespace sporadic::cpu
