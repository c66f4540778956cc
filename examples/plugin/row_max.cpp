// A new operator and its CPU kernel, outside the library:
//   sporadic conform cases --plugin build/librow_max.so

#include <sporadic/infer.h>
#include <sporadic/kernel.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace example {

using namespace sporadic;

constexpr TypeRule kData{DType::kFloat32 | DType::kFloat64, "T"};

/// Arity, dtypes and ranks have been checked against the declaration by now.
void InferRowMax(InferContext& context) {
  const int64_t pointers = context.input(0).dim(0);
  if (pointers == 0) throw Error("splits is empty; it starts with 0");
  context.AddOutput(0, Shape{pointers == kUnknown ? kUnknown : pointers - 1});
}

GVAR_DEF(PrimitivePtr, kPrimRowMax,
         Primitive{.name = "RowMax",
                   .summary = "The largest value in each row of a ragged vector.",
                   .details = "A row with a NaN gives NaN, and an empty row `empty_value`.",
                   .inputs = {{"splits", {DType::kInt64}, Rank(1)}, {"values", kData, Rank(1)}},
                   .outputs = {{"y", kData}},
                   .attrs = {{"empty_value", AttrType::kFloat, 0.0}},
                   .infer = InferRowMax});

class RowMax final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    empty_value_ = context.attr<double>("empty_value");
  }

  void Launch(KernelContext& context) const override {
    const std::span<const int64_t> splits = context.input(0).values<int64_t>();
    const Tensor& values = context.input(1);
    // Shapes are inference's business, but the data is the kernel's.
    if (splits.front() != 0 || splits.back() != values.size() || !std::ranges::is_sorted(splits)) {
      throw Error("splits must rise from 0 to " + std::to_string(values.size()) +
                  ", the number of values");
    }
    Dispatch<kData.allowed>(values.dtype(), [&]<class T>() {
      Reduce(context, splits, values.values<T>(), context.AllocateOutput(0).mutable_values<T>());
    });
  }

 private:
  template <class T>
  void Reduce(const KernelContext& context, std::span<const int64_t> splits,
              std::span<const T> values, std::span<T> y) const {
    constexpr int64_t kRowsPerTask = 4096;
    const int64_t rows = std::ssize(y);
    context.ParallelFor((rows + kRowsPerTask - 1) / kRowsPerTask, [&](int64_t task) {
      for (int64_t r = task * kRowsPerTask; r < std::min(rows, (task + 1) * kRowsPerTask); ++r) {
        y[r] = splits[r] == splits[r + 1] ? static_cast<T>(empty_value_) : values[splits[r]];
        for (const T value : values.subspan(splits[r], splits[r + 1] - splits[r])) {
          if (value > y[r] || std::isnan(value)) y[r] = value;
        }
      }
    });
  }

  double empty_value_ = 0;
};

const KernelRegistration kRegistration(kPrimRowMax, "cpu", MakeKernel<RowMax>());

}  // namespace example
