#include <cmath>

#include "growth/draw.h"

namespace sporadic::kit {
namespace {

/// Each draw is a statement, as compilers order the parts of an expression differently.
double DrawSigned(double low, double high, Random& random) {
  const double sign = random.Sign();
  return sign * random.Between(low, high);
}

/// `progress` goes from 0 to 1 along the tensor.
double DrawFloat(Values values, double progress, Random& random) {
  switch (values) {
    case Values::kWhole: return static_cast<double>(random.Below(7) - 3);
    case Values::kPositive: return static_cast<double>(random.Below(3) + 1);
    case Values::kWide: {
      const double sign = random.Sign();
      const int exponent = static_cast<int>(random.Below(13)) - 6;
      return sign * std::ldexp(random.Between(1, 2), exponent);
    }
    case Values::kHigh: return random.Between(998, 1002);
    case Values::kLow: return -random.Between(998, 1002);
    case Values::kTiny: return DrawSigned(1e-7, 1e-6, random);
    case Values::kRising: return 1 + progress;
    case Values::kFalling: return 2 - progress;
    default: return DrawSigned(0.25, 2.25, random);
  }
}

double DrawInteger(Values values, DType dtype, int64_t position, Random& random) {
  // Beyond what a narrower integer or a float holds, and within what `Number` does.
  const double high = std::ldexp(1, static_cast<int>(std::min<int64_t>(8 * SizeOf(dtype) - 2, 52)));
  const auto within = [&](int64_t limit) {
    const int64_t magnitude = random.Below(limit);
    return static_cast<double>(dtypes::kSigned.contains(dtype) && random.OneIn(2) ? -magnitude
                                                                                  : magnitude);
  };
  switch (values) {
    case Values::kWhole: return within(4);
    case Values::kPositive: return static_cast<double>(random.Below(3) + 1);
    case Values::kWide: return within(30'000);
    case Values::kHigh: return high + within(50);
    case Values::kLow: return within(50) - high;
    case Values::kRising: return static_cast<double>(position + 1);
    case Values::kFalling: return static_cast<double>(-position - 1);
    default: return within(100);
  }
}

/// Rows that are all alike but for one element, perhaps the last, test `ReduceAll` and its like.
bool DrawBool(Values values, int64_t position, int64_t size, Random& random) {
  switch (values) {
    case Values::kPositive: return !random.OneIn(size);
    case Values::kTiny: return random.OneIn(size);
    case Values::kRising: return position == size - 1;
    case Values::kFalling: return position != size - 1;
    default: return random.OneIn(2);
  }
}

Tensor DrawStrings(const Shape& shape, const Tensor& example, Values values, Random& random) {
  const bool has_examples = example.dtype() == DType::kString && example.size() > 0;
  std::vector<std::string> strings(shape.size());
  for (std::string& text : strings) {
    if (has_examples) text = example.string(random.Below(example.size()));
    if (values == Values::kWide && random.OneIn(16)) text += std::string(random.Below(300), '0');
    if (values != Values::kExample)
      text += std::to_string(random.Below(values <= Values::kPositive ? 4 : shape.size()));
  }
  return Tensor::Of(strings, shape);
}

}  // namespace

Tensor DrawData(const Tensor& outline, const Tensor& example, Values values, Random& random) {
  const DType dtype = outline.dtype();
  const int64_t size = outline.size();
  if (dtype == DType::kString) return DrawStrings(outline.shape(), example, values, random);
  const bool resamples = values == Values::kExample && example.dtype() != DType::kString;
  const Numbers examples = resamples ? NumbersOf(example) : Numbers();
  Numbers numbers(size);
  for (int64_t i = 0; i < size; ++i) {
    const double progress = static_cast<double>(i) / static_cast<double>(size);
    if (!examples.empty()) {
      numbers[i] = examples[random.Below(std::ssize(examples))];
    } else if (dtype == DType::kBool) {
      numbers[i] = DrawBool(values, i, size, random) ? 1 : 0;
    } else if (dtypes::kInteger.contains(dtype)) {
      numbers[i] = DrawInteger(values, dtype, i, random);
    } else {
      numbers[i] = DrawFloat(values, progress, random);
      if (dtypes::kComplex.contains(dtype)) numbers[i].imag(DrawFloat(values, progress, random));
    }
  }
  if (values == Values::kWhole && size > 4096 && (kInexact | dtypes::kSigned).contains(dtype)) {
    std::ranges::replace(numbers, Number(0), Number(-1));  // Or a lost term might not show.
  }
  if (values == Values::kPositive && dtype != DType::kBool && size > 8) numbers.back() = 4;
  if (values == Values::kWithNan && dtypes::kFloat.contains(dtype) && size > 0) {
    for (int64_t k = 0; k <= size / 1024; ++k) numbers[random.Below(size)] = NAN;
  }
  if (values == Values::kMasked && dtypes::kFloat.contains(dtype)) {
    const int64_t masked = size == 0 ? 0 : random.Below(outline.dim(-1));
    for (int64_t i = 0; i < size; ++i)
      numbers[i] = i < masked || random.OneIn(64) ? -HUGE_VAL : numbers[i];
  }
  return TensorOf(numbers, dtype, outline.shape());
}

}  // namespace sporadic::kit
