#include "growth/draw.h"

#include <cstring>

#include "growth/hints.h"

namespace sporadic::kit {
namespace {

constexpr int64_t kMostElementsInATensor = int64_t{1} << 23;

bool IsTooLarge(const Shape& shape) {
  double elements = 1;
  for (const int64_t dim : shape) elements *= static_cast<double>(dim);
  return elements > kMostElementsInATensor;
}

/// Gives one index or pointer, at an end or anywhere, a value just or far outside its range.
void Spoil(const Form& form, const Recipe& recipe, Random& random, Call& call) {
  const Pattern pattern = random.Among(form.patterns);
  const bool spoils_pointers = pattern.pointers && (!pattern.indices || random.OneIn(3));
  const Part& part = form.parts[(spoils_pointers ? pattern.pointers : pattern.indices).value_or(0)];
  Tensor& tensor = call.inputs[part.input][part.element];
  Ints ints = IntsOf(tensor);
  if (ints.empty()) return;
  const int64_t limit = spoils_pointers ? form.ProductOf(pattern.count, recipe.sizes) + 1
                                        : form.ValueOf(pattern.limits.back(), recipe.sizes);
  const int64_t wraps = tensor.dtype() == DType::kInt64 && !spoils_pointers ? int64_t{1} << 32 : 0;
  const int64_t at = random.OneIn(2) ? std::ssize(ints) - 1 : random.Below(std::ssize(ints));
  ints[at] = random.Among(
      std::array{int64_t{-1}, limit, limit, wraps + ints[at] + (wraps == 0 ? limit : 0)});
  tensor = TensorOf(ints, tensor.dtype(), tensor.shape());
}

}  // namespace

std::optional<Call> Outline(const Form& form, const Recipe& recipe) {
  Call call = form.example;
  const auto fits = [&](const std::vector<size_t>& slots, DType dtype) {
    return dtype != DType::kInt32 || std::ranges::all_of(slots, [&](size_t slot) {
             return form.ValueOf(slot, recipe.sizes) <= INT32_MAX;
           });
  };
  for (size_t p = 0; p < form.parts.size(); ++p) {
    const Part& part = form.parts[p];
    Tensor& tensor = call.inputs[part.input][part.element];
    const DType dtype = recipe.dtypes.empty() ? tensor.dtype() : recipe.dtypes[p];
    const Shape shape = form.ShapeOf(p, recipe.sizes);
    if (IsTooLarge(shape) || !fits(part.slots, dtype)) return std::nullopt;
    for (const Pattern& pattern : form.patterns) {
      if (pattern.indices == p && !fits(pattern.limits, dtype)) return std::nullopt;
    }
    if (part.role == Part::Role::kSizes) {
      Ints sizes;
      for (const size_t slot : part.slots) sizes.push_back(form.ValueOf(slot, recipe.sizes));
      tensor = TensorOf(sizes, dtype, shape);
    } else if (part.role != Part::Role::kKept) {
      tensor = Tensor::Uninitialized(dtype, shape);
    } else if ((dtype == DType::kString) == (tensor.dtype() == DType::kString)) {
      tensor = Converted(tensor, dtype);
    } else {
      tensor = Tensor::Zeros(dtype, shape);
    }
  }
  return call;
}

std::optional<Call> Draw(const Form& form, const Recipe& recipe, const DrawOptions& options) {
  std::optional<Call> call = Outline(form, recipe);
  if (!call || !HasRoom(form, recipe.sizes)) return std::nullopt;
  Random random(recipe.seed);
  // Patterns that are drawn alike have positions in common.
  const bool are_alike = random.OneIn(2);
  for (const Pattern& pattern : form.patterns) {
    Random own(are_alike && pattern.limits.size() > 1 ? recipe.seed + 1 : random.Below(INT64_MAX));
    DrawPattern(form, pattern, recipe, options, own, *call);
  }
  const Values values = call->primitive->runs_bodies ? Values::kExample : recipe.values;
  for (const Part& part : form.parts) {
    if (part.role != Part::Role::kData) continue;
    Tensor& tensor = call->inputs[part.input][part.element];
    tensor = DrawData(tensor, form.example_of(part), values, random);
    if (options.mirrored) tensor = Reversed(tensor);
  }
  Mend(*call);
  if (recipe.spoiled && !form.patterns.empty()) Spoil(form, recipe, random, *call);
  return call;
}

Tensor Reversed(const Tensor& tensor) {
  const int64_t size = tensor.size();
  if (tensor.dtype() == DType::kString) {
    std::vector<std::string> strings;
    for (int64_t i = size; i-- > 0;) strings.emplace_back(tensor.string(i));
    return Tensor::Of(strings, tensor.shape());
  }
  Tensor reversed = Tensor::Uninitialized(tensor.dtype(), tensor.shape());
  const int64_t bytes = SizeOf(tensor.dtype());
  char* const to = static_cast<char*>(reversed.mutable_data());
  for (int64_t i = 0; i < size; ++i)
    std::memcpy(to + i * bytes, static_cast<const char*>(tensor.data()) + (size - 1 - i) * bytes,
                bytes);
  return reversed;
}

}  // namespace sporadic::kit
