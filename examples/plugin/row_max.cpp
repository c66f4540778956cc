// A new operator, with its gradient and its CPU kernel, outside the library:
//   sporadic conform cases --plugin build/librow_max.so

#include "row_max.h"

#include <sporadic/gradient.h>
#include <sporadic/ops.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace example {
namespace {

/// Arity, dtypes and ranks have been checked against the declaration by now.
void InferRowMax(InferContext& context) {
  const int64_t pointers = context.input(0).dim(0);
  if (pointers == 0) throw Error("splits is empty; it starts with 0");
  context.AddOutput(0, Shape{pointers == kUnknown ? kUnknown : pointers - 1});
}

/// The largest values of a row share its gradient evenly.
void RowMaxGradient(GradientContext& context) {
  const auto [splits, values] = context.inputs<2>();
  const Value rows = ops::CSR2COO(splits, values.size(0));
  const Value wins =
      ops::Cast(values == ops::Gather(context.output(), rows), values.abstract().dtype);
  const Value winners = ops::UnsortedSegmentSum(wins, rows, context.output().size(0));
  context.Add(values, wins * ops::Gather(ops::DivNoNan(context.grad(), winners), rows));
}

class RowMax final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    empty_value_ = context.attr<double>("empty_value");
  }

  void Launch(KernelContext& context) const override {
    FindRowMaxima(context, empty_value_, false);
  }

 private:
  double empty_value_ = 0;
};

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimRowMax,
         Primitive{.name = "RowMax",
                   .summary = "The largest value in each row of a ragged vector.",
                   .details = "A row with a NaN gives NaN, and an empty row `empty_value`.",
                   .inputs = {{"splits", {DType::kInt64}, Rank(1)}, {"values", kData, Rank(1)}},
                   .outputs = {{"y", kData}},
                   .attrs = {{"empty_value", AttrType::kFloat, 0.0}},
                   .infer = InferRowMax,
                   .gradient = RowMaxGradient});

const KernelRegistration kRegistration(kPrimRowMax, "cpu", MakeKernel<RowMax>());

void FindRowMaxima(KernelContext& context, double empty_value, bool of_magnitudes) {
  const std::span<const int64_t> splits = context.input(0).values<int64_t>();
  const Tensor& given = context.input(1);
  // Shapes are inference's business, but the data is the kernel's.
  if (splits.front() != 0 || splits.back() != given.size() || !std::ranges::is_sorted(splits)) {
    throw Error("splits must rise from 0 to " + std::to_string(given.size()) +
                ", the number of values");
  }
  Dispatch<kData.allowed>(given.dtype(), [&]<class T>() {
    constexpr int64_t kRowsPerTask = 4096;
    const std::span<const T> values = given.values<T>();
    const std::span<T> y = context.AllocateOutput(0).mutable_values<T>();
    const int64_t rows = std::ssize(y);
    context.ParallelFor((rows + kRowsPerTask - 1) / kRowsPerTask, [&](int64_t task) {
      for (int64_t r = task * kRowsPerTask; r < std::min(rows, (task + 1) * kRowsPerTask); ++r) {
        y[r] = static_cast<T>(empty_value);
        for (int64_t k = splits[r]; k < splits[r + 1]; ++k) {
          const T value = of_magnitudes ? std::abs(values[k]) : values[k];
          if (k == splits[r] || value > y[r] || std::isnan(value)) y[r] = value;
        }
      }
    });
  });
}

}  // namespace example
