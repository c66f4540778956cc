#include "growth/enlarge.h"

#include "growth/draw.h"

namespace sporadic::kit {

std::optional<Tensor> Repeated(const Tensor& tensor, const Shape& shape, Repeat repeat) {
  if (tensor.shape() == shape) return tensor;
  if (tensor.rank() != shape.rank() || tensor.size() == 0 || tensor.dtype() == DType::kString)
    return std::nullopt;
  Ints sources{0};
  for (int64_t d = 0; d < shape.rank(); ++d) {
    const int64_t dim = tensor.dim(d);
    const int64_t copies = shape[d] / dim;
    if (copies * dim != shape[d]) return std::nullopt;
    Ints longer;
    for (const int64_t source : sources) {
      for (int64_t i = 0; i < copies * dim; ++i)
        longer.push_back(source * dim + (repeat == Repeat::kWhole ? i % dim : i / copies));
    }
    sources = std::move(longer);
  }
  const Numbers numbers = NumbersOf(tensor);
  Numbers repeated;
  for (const int64_t source : sources) repeated.push_back(numbers[source]);
  return TensorOf(repeated, tensor.dtype(), shape);
}

Enlargement::Enlargement(const Form& form, Recipe recipe, Call small, size_t extent)
    : form_(&form),
      recipe_(std::move(recipe)),
      small_(std::move(small)),
      repeat_(form.extents[extent].limits_positions ? Repeat::kWhole : Repeat::kEachElement) {
  for (size_t e = 0; e < form.extents.size(); ++e) {
    const bool is_sparse = form.extents[e].limits_positions || form.extents[e].counts_positions;
    grows_.push_back(e == extent || (repeat_ == Repeat::kWhole && is_sparse));
  }
}

bool Enlargement::Grows(size_t slot) const {
  const std::optional<size_t> extent = form_->slots[slot].extent;
  return extent && grows_[*extent];
}

std::optional<Call> Enlargement::Times(int64_t copies) const {
  constexpr int64_t kMostElements = 300'000;
  Recipe recipe = recipe_;
  for (size_t e = 0; e < grows_.size(); ++e) recipe.sizes[e] *= grows_[e] ? copies : 1;
  std::optional<Call> large = Outline(*form_, recipe);
  if (!large || ElementsIn(*large) > kMostElements) return std::nullopt;
  for (const Part& part : form_->parts) {
    if (part.role != Part::Role::kData && part.role != Part::Role::kIndices) continue;
    Tensor& tensor = large->inputs[part.input][part.element];
    const auto repeated =
        Repeated(small_.inputs[part.input][part.element], tensor.shape(), repeat_);
    if (!repeated) return std::nullopt;
    tensor = *repeated;
  }
  for (const Pattern& pattern : form_->patterns) {
    const auto grows = [&](size_t slot) { return Grows(slot); };
    const bool is_plain = !pattern.batch_pointers && !pattern.is_transposed &&
                          pattern.lowest == 0 && pattern.count.size() == 1;
    const bool is_diagonal = Grows(pattern.count[0]) && std::ranges::all_of(pattern.limits, grows);
    if (!is_plain || (repeat_ == Repeat::kWhole && !is_diagonal)) return std::nullopt;
    Shift(pattern, copies, *large);
  }
  return large;
}

void Enlargement::Shift(const Pattern& pattern, int64_t copies, Call& large) const {
  const int64_t count = form_->ProductOf(pattern.count, recipe_.sizes);
  if (pattern.pointers) {
    const Part& part = form_->parts[*pattern.pointers];
    Tensor& tensor = large.inputs[part.input][part.element];
    const Ints small = IntsOf(small_.inputs[part.input][part.element]);
    const int64_t rows = std::ssize(small) - 1;
    Ints pointers;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      pointers.push_back(repeat_ == Repeat::kWhole
                             ? i / rows * count + small[i % rows]
                             : small[i] * (Grows(pattern.count[0]) ? copies : 1));
    }
    tensor = TensorOf(pointers, tensor.dtype(), tensor.shape());
  }
  if (pattern.indices && repeat_ == Repeat::kWhole) {
    const Part& part = form_->parts[*pattern.indices];
    Tensor& tensor = large.inputs[part.input][part.element];
    const int64_t rank = pattern.pointers ? 1 : std::ssize(pattern.limits);
    Ints indices = IntsOf(tensor);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const size_t limit = pattern.limits[pattern.limits.size() - rank + i % rank];
      indices[i] += i / (count * rank) * form_->ValueOf(limit, recipe_.sizes);
    }
    tensor = TensorOf(indices, tensor.dtype(), tensor.shape());
  }
}

}  // namespace sporadic::kit
