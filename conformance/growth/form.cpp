#include "growth/form.h"

#include <algorithm>

#include "trial.h"

namespace sporadic::kit {
namespace {

using Role = Part::Role;

class Dissection {
 public:
  Dissection(const Call& example, const std::string& device) : form_{example}, device_(&device) {
    for (size_t i = 0; i < example.inputs.size(); ++i) {
      for (size_t k = 0; k < example.inputs[i].size(); ++k) AddPart({.input = i, .element = k});
    }
    for (size_t p = 0; p < form_.parts.size(); ++p) {
      if (form_.parts[p].role == Role::kPointers) AddPointers(p);
    }
    for (size_t p = 0; p < form_.parts.size(); ++p) {
      const bool is_taken = std::ranges::count(form_.patterns, p, &Pattern::indices) > 0;
      if (form_.parts[p].role == Role::kIndices && !is_taken) AddIndices(p);
    }
  }

  Form& form() { return form_; }

 private:
  const InputDef& DefOf(const Part& part) const {
    return form_.example.primitive->inputs[part.input];
  }

  size_t AddSlot(int64_t value, Slot::Kind kind, int64_t axis = 0) {
    form_.slots.push_back({value, value > 0 ? kind : Slot::Kind::kFixed, axis});
    return form_.slots.size() - 1;
  }

  /// The part of the same sparse value that the declaration calls `name`.
  std::optional<size_t> Sibling(const Part& part, std::string_view name) const {
    for (size_t p = 0; p < form_.parts.size(); ++p) {
      const GroupPart& member = DefOf(form_.parts[p]).member;
      if (member.group == DefOf(part).member.group && member.part == name &&
          form_.parts[p].element == part.element) {
        return p;
      }
    }
    return std::nullopt;
  }

  /// Sorted ids also start at 0, but unlike pointers they need not reach any total.
  bool HoldsPointers(const Part& part) const {
    const std::string& declared = DefOf(part).member.part;
    if (declared == "indptr" || declared == "batch_pointers") return true;
    if (declared == "indices" || declared == "values") return false;
    const Tensor& tensor = form_.example_of(part);
    const Ints ints = IntsOf(tensor);
    if (tensor.rank() != 1 || ints.size() < 2 || ints[0] != 0 || !std::ranges::is_sorted(ints))
      return false;
    Call zeroed = form_.example;
    zeroed.inputs[part.input][part.element] = Tensor::Zeros(tensor.dtype(), tensor.shape());
    return AskOracle(zeroed, *device_).refusal.has_value();
  }

  Role RoleOf(const Part& part) const {
    const InputDef& def = DefOf(part);
    const Tensor& tensor = form_.example_of(part);
    const bool is_size = def.shape_like || def.member.part == "dense_shape" ||
                         (TakesIndices(def) && tensor.rank() == 0 && !def.resource &&
                          !form_.example.primitive->runs_bodies);
    if (is_size) return dtypes::kIndex.contains(tensor.dtype()) ? Role::kSizes : Role::kKept;
    if (tensor.rank() == 0) return Role::kKept;
    if (!TakesIndices(def)) return Role::kData;
    return HoldsPointers(part) ? Role::kPointers : Role::kIndices;
  }

  void AddPart(Part part) {
    const Tensor& tensor = form_.example_of(part);
    part.role = RoleOf(part);
    if (part.role == Role::kSizes) {
      for (int64_t i = 0; i < tensor.size(); ++i)
        part.slots.push_back(AddSlot(tensor.integer(i), Slot::Kind::kHeld, i));
    } else if (part.role == Role::kData || part.role == Role::kIndices) {
      for (int64_t d = 0; d < tensor.rank(); ++d)
        part.slots.push_back(AddSlot(tensor.dim(d), Slot::Kind::kDim, d));
    }
    form_.parts.push_back(part);
  }

  /// For the indices that are `count` long, `stride` apart, from `first`.
  void AddLimit(Pattern& pattern, const Ints& indices, int64_t first, int64_t stride,
                int64_t count) {
    int64_t largest = 0;
    for (int64_t i = 0; i < count; ++i) {
      largest = std::max(largest, indices[first + i * stride]);
      pattern.lowest = std::min(pattern.lowest, indices[first + i * stride]);
    }
    pattern.limits.push_back(AddSlot(std::min(largest, INT64_MAX - 1) + 1, Slot::Kind::kLimit));
  }

  void AddPointers(size_t p) {
    const Part& part = form_.parts[p];
    if (DefOf(part).member.part == "batch_pointers") return;
    const Ints pointers = IntsOf(form_.example_of(part));
    Pattern pattern{.count = {}, .limits = {}, .pointers = p};
    int64_t batch = 1;
    if (DefOf(part).member.part == "indptr") {
      pattern.indices = Sibling(part, "indices");
      pattern.batch_pointers = Sibling(part, "batch_pointers");
    }
    if (pattern.batch_pointers) {
      batch =
          std::max<int64_t>(form_.example_of(form_.parts[*pattern.batch_pointers]).size() - 1, 1);
      pattern.limits.push_back(AddSlot(batch, Slot::Kind::kDim));
    }
    pattern.limits.push_back(AddSlot(std::ssize(pointers) / batch - 1, Slot::Kind::kDim));
    if (pattern.indices) {
      const Part& columns = form_.parts[*pattern.indices];
      const Ints indices = IntsOf(form_.example_of(columns));
      pattern.count = columns.slots;
      AddLimit(pattern, indices, 0, 1, std::ssize(indices));
    } else {
      pattern.count = {AddSlot(pointers.empty() ? 0 : pointers.back(), Slot::Kind::kDim)};
    }
    form_.patterns.push_back(pattern);
  }

  void AddIndices(size_t p) {
    const Part& part = form_.parts[p];
    const Tensor& tensor = form_.example_of(part);
    const Ints indices = IntsOf(tensor);
    Pattern pattern{.count = part.slots, .limits = {}, .indices = p};
    const bool is_coo = DefOf(part).member.part.ends_with("indices");
    const int64_t last = tensor.dim(-1);
    if (tensor.rank() < 2 || (!is_coo && last != 2 && last != 3)) {
      AddLimit(pattern, indices, 0, 1, tensor.size());
      return form_.patterns.push_back(pattern);
    }
    if (const auto values = is_coo ? Sibling(part, "values") : std::nullopt) {
      const Tensor& stored = form_.example_of(form_.parts[*values]);
      pattern.is_transposed = stored.rank() == 1 && stored.size() != tensor.dim(0);
    }
    const auto rank_slot = pattern.is_transposed ? pattern.count.begin() : pattern.count.end() - 1;
    const int64_t rank = form_.slots[*rank_slot].value;
    form_.slots[*rank_slot].kind = Slot::Kind::kFixed;
    pattern.count.erase(rank_slot);
    for (int64_t d = 0; d < rank; ++d) {
      const int64_t count = tensor.size() / rank;
      pattern.is_transposed ? AddLimit(pattern, indices, d * count, 1, count)
                            : AddLimit(pattern, indices, d, rank, count);
    }
    form_.patterns.push_back(pattern);
  }

  Form form_;
  const std::string* device_;
};

}  // namespace

Form Dissect(const Call& example, const std::string& device) {
  return std::move(Dissection(example, device).form());
}

Ints Form::example_sizes() const {
  Ints sizes;
  for (const Extent& extent : extents) sizes.push_back(extent.size);
  return sizes;
}

int64_t Form::ValueOf(size_t slot, const Ints& sizes) const {
  const Slot& own = slots[slot];
  return own.extent ? std::max<int64_t>(own.times * sizes[*own.extent] + own.plus, 0) : own.value;
}

int64_t Form::ProductOf(const std::vector<size_t>& factors, const Ints& sizes) const {
  int64_t product = 1;
  for (const size_t slot : factors) {
    if (__builtin_mul_overflow(product, ValueOf(slot, sizes), &product)) return INT64_MAX;
  }
  return product;
}

Shape Form::ShapeOf(size_t part, const Ints& sizes) const {
  for (const Pattern& pattern : patterns) {
    const auto limit = [&](size_t d) { return ValueOf(pattern.limits[d], sizes); };
    if (pattern.batch_pointers == part) return {limit(0) + 1};
    if (pattern.pointers == part)
      return {pattern.batch_pointers ? limit(0) * (limit(1) + 1) : limit(0) + 1};
  }
  if (parts[part].role != Role::kData && parts[part].role != Role::kIndices)
    return example_of(parts[part]).shape();
  Shape shape;
  for (const size_t slot : parts[part].slots) shape.push_back(ValueOf(slot, sizes));
  return shape;
}

}  // namespace sporadic::kit
