#include <sporadic/ops/lookup.h>

#include "algorithms/hashing.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

template <class Float>
class Buckets final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    for (const double boundary : context.attr<std::vector<double>>("boundaries"))
      boundaries_.push_back(static_cast<Float>(boundary));
  }

  void Launch(KernelContext& context) const override {
    const Tensor x = Converted(context, Widened(context, context.input(0)), DTypeOf<Float>());
    const auto search = [boundaries = std::span(boundaries_), in = Data<Float>(x),
                         out = MutableData<int32_t>(context.AllocateOutput(0))](int64_t i) {
      // As std::upper_bound, without a branch that depends on the data.
      size_t reached = 0;
      for (size_t rest = boundaries.size(); rest > 0; rest /= 2) {
        reached += in[i] < boundaries[reached + rest / 2] ? 0 : rest - rest / 2;
      }
      out[i] = static_cast<int32_t>(reached);
    };
    ForEach(context, x.size(), search, kProbeCost);
  }

 private:
  std::vector<Float> boundaries_;
};

/// Gives the values of a `Lookup` at these positions, and its default for a negative one.
void SetFound(KernelContext& context, std::span<const int64_t> found) {
  const auto give = [&]<class Element>(auto values, Element fallback) {
    WriteElements<Element>(context, 0, context.output_shape(0), [&](Element* out) {
      ForEach(context, std::ssize(found),
              [=](int64_t i) { out[i] = found[i] < 0 ? fallback : values[found[i]]; });
    });
  };
  const Tensor& values = context.input(2);
  if (values.dtype() == DType::kString) return give(Strings(values), context.input(3).string(0));
  DispatchBySize(values.dtype(), [&]<class Element>() {
    give(Data<Element>(values), *Data<Element>(context.input(3)));
  });
}

/// `Key` is `std::string_view` or `int64_t`.
template <class Key>
class KeyLookup final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    constant_keys_ = context.node().inputs[1][0].abstract().value;
    if (!constant_keys_.defined()) return;
    constant_positions_.emplace(
        Index(constant_keys_, context.lasting_memory(), Heartbeat(context)));
  }

  void Launch(KernelContext& context) const override {
    const auto [x, keys] = context.inputs<2>();
    if (constant_positions_) return Find(context, x, *constant_positions_);
    Find(context, x, Index(keys, context.working_memory(), Heartbeat(context)));
  }

 private:
  static void Find(KernelContext& context, const Tensor& x, const KeyPositions<Key>& positions) {
    const auto wanted = KeysOf(x);
    const std::span<int64_t> found = context.Scratch<int64_t>(x.size());
    const auto probe = [&](int64_t i) {
      const auto entry = positions.find(wanted[i]);
      found[i] = entry == positions.end() ? -1 : entry->second;
    };
    ForEach(context, x.size(), probe, kProbeCost);
    SetFound(context, found);
  }

  static auto KeysOf(const Tensor& tensor) {
    if constexpr (std::is_same_v<Key, int64_t>) {
      return Indices("", tensor);
    } else {
      return Strings(tensor);
    }
  }

  template <class Beat>
  static KeyPositions<Key> Index(const Tensor& tensor, const Memory& memory, Beat beat) {
    const auto keys = KeysOf(tensor);
    KeyPositions<Key> positions(tensor.size(), memory);
    for (int64_t i = 0; i < tensor.size(); ++i, beat()) positions.try_emplace(keys[i], i);
    return positions;
  }

  Tensor constant_keys_;  // The positions may view its strings.
  std::optional<KeyPositions<Key>> constant_positions_;
};

const KernelRegistration kLookupKernels[] = {
    {kPrimBucketize, kCpu, MakeKernel<Buckets<float>>(), {{dtypes::kAll - DType::kFloat64, "T"}}},
    {kPrimBucketize, kCpu, MakeKernel<Buckets<double>>(), {{DType::kFloat64, "T"}}},
    {kPrimLookup, kCpu, MakeKernel<KeyLookup<int64_t>>(), {{dtypes::kIndex, "K"}}},
    {kPrimLookup, kCpu, MakeKernel<KeyLookup<std::string_view>>(), {{DType::kString, "K"}}},
};

}  // namespace
}  // namespace sporadic::cpu
