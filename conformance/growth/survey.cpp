#include <algorithm>
#include <bit>
#include <map>

#include "growth/draw.h"
#include "growth/form.h"
#include "trial.h"

namespace sporadic::kit {
namespace {

using SlotSet = std::vector<size_t>;

/// Those worth trying as an extent, the smallest first. Of many slots, not every subset is.
std::vector<SlotSet> SubsetsOf(const SlotSet& group, const std::vector<Slot>& slots) {
  constexpr size_t kFewSlots = 7;
  std::vector<SlotSet> subsets;
  if (group.size() <= kFewSlots) {
    for (unsigned members = 1; members < 1U << group.size(); ++members) {
      SlotSet& subset = subsets.emplace_back();
      for (size_t i = 0; i < group.size(); ++i) {
        if ((members >> i & 1U) != 0) subset.push_back(group[i]);
      }
    }
  } else {
    std::map<int64_t, SlotSet> by_axis;
    for (size_t i = 0; i < group.size(); ++i) {
      by_axis[slots[group[i]].axis].push_back(group[i]);
      subsets.push_back({group[i]});
      for (size_t j = 0; j < i; ++j) subsets.push_back({group[j], group[i]});
    }
    for (const auto& [axis, subset] : by_axis) subsets.push_back(subset);
    subsets.push_back(group);
  }
  std::ranges::stable_sort(subsets, {}, &SlotSet::size);
  return subsets;
}

class Surveyor {
 public:
  Surveyor(const Call& example, const std::string& device)
      : form_(Dissect(example, device)), device_(&device) {}

  Form Run() {
    if (!AcceptsAnyOrder()) return std::move(form_);
    FindExtents();
    TieLimits();
    if (!std::ranges::all_of(form_.patterns, &Pattern::may_repeat)) {
      FindExtents();  // Distinct positions can only grow in number once their limits can.
      TieLimits();
    }
    FindMultiples();
    TieHeldSizes();
    for (size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (form_.slots[slot].kind == Slot::Kind::kDim) Mark(slot, &Extent::is_dim);
    }
    for (Pattern& pattern : form_.patterns) {
      if (pattern.indices) Loosen(pattern);
      for (const size_t slot : pattern.count) Mark(slot, &Extent::counts_positions);
      for (const size_t slot : pattern.limits) Mark(slot, &Extent::limits_positions);
    }
    return std::move(form_);
  }

 private:
  bool Accepts(const Ints& sizes, Probe probe = Probe::kLimits) const {
    const std::optional<Call> call = Draw(form_, {.sizes = sizes}, {.probe = probe});
    return call && !AskOracle(*call, *device_).refusal;
  }

  /// At the example's sizes. It leaves the patterns sorted, and distinct if they must be.
  bool AcceptsAnyOrder() {
    for (Pattern& pattern : form_.patterns) pattern.may_repeat = true;
    if (Accepts({}, Probe::kRepeats)) return true;
    for (Pattern& pattern : form_.patterns) {
      pattern.may_repeat = !pattern.indices ||
                           form_.ProductOf(pattern.count, {}) > form_.ProductOf(pattern.limits, {});
    }
    return Accepts({});
  }

  /// The example's sizes, but with room for more distinct positions.
  Ints RoomySizes() const {
    Ints sizes = form_.example_sizes();
    for (const Pattern& pattern : form_.patterns) {
      for (const size_t slot : pattern.limits) {
        const std::optional<size_t> extent = form_.slots[slot].extent;
        if (extent && !pattern.may_repeat) sizes[*extent] = form_.extents[*extent].size + 16;
      }
    }
    return sizes;
  }

  /// One step could be accepted by chance, as where a dim of 1 comes to equal another.
  bool Grows(size_t extent) const {
    return std::ranges::all_of(std::array{7, 2}, [&](int64_t step) {
      Ints sizes = RoomySizes();
      sizes[extent] += step;
      return Accepts(sizes);
    });
  }

  bool IsLoose(size_t slot, std::initializer_list<Slot::Kind> kinds) const {
    return !form_.slots[slot].extent && std::ranges::count(kinds, form_.slots[slot].kind) > 0;
  }

  /// Keeps a new extent of these slots if it can grow. If `is_factor`, it multiplies each.
  bool TryExtent(const SlotSet& subset, bool is_factor) {
    const auto is_taken = [&](size_t slot) { return form_.slots[slot].extent.has_value(); };
    if (std::ranges::any_of(subset, is_taken)) return false;
    const std::vector<Slot> before = form_.slots;
    for (const size_t slot : subset) {
      form_.slots[slot].extent = form_.extents.size();
      if (is_factor) form_.slots[slot].times = form_.slots[slot].value;
    }
    form_.extents.push_back({is_factor ? 1 : form_.slots[subset[0]].value});
    if (Grows(form_.extents.size() - 1)) return true;
    form_.extents.pop_back();
    form_.slots = before;
    return false;
  }

  /// Lets a slot follow the first extent that it can, at a distance if it `keeps_distance`.
  void Tie(size_t slot, bool keeps_distance) {
    const Slot before = form_.slots[slot];
    for (size_t extent = 0; extent < form_.extents.size(); ++extent) {
      const int64_t distance = form_.extents[extent].size - before.value;
      if (distance < 0) continue;
      form_.slots[slot].extent = extent;
      form_.slots[slot].plus = keeps_distance ? -distance : 0;
      if (Grows(extent)) return;
    }
    form_.slots[slot] = before;
  }

  /// Numbers that are equal in the example may have to stay so.
  void FindExtents() {
    std::map<int64_t, SlotSet> by_value;
    for (size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (IsLoose(slot, {Slot::Kind::kDim, Slot::Kind::kHeld}))
        by_value[form_.slots[slot].value].push_back(slot);
    }
    for (const auto& [value, group] : by_value) {
      for (const SlotSet& subset : SubsetsOf(group, form_.slots)) TryExtent(subset, false);
    }
  }

  void TieLimits() {
    for (size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (IsLoose(slot, {Slot::Kind::kLimit}) && !GrowsFreely(slot)) Tie(slot, false);
    }
  }

  /// A limit of its own is right only if no extent is in its way, however large the example's are.
  bool GrowsFreely(size_t slot) {
    const int64_t value = form_.slots[slot].value;
    const auto largest = std::ranges::max(form_.slots, {}, &Slot::value).value;
    form_.slots[slot].value = std::min(largest, INT64_MAX - 99) + 99;
    const bool is_free = Accepts(RoomySizes());
    form_.slots[slot].value = value;
    return is_free && TryExtent({slot}, false);
  }

  /// Numbers that differ may have to stay in proportion, as a tensor's dim and its shards' do.
  void FindMultiples() {
    SlotSet loose;
    for (size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (IsLoose(slot, {Slot::Kind::kDim, Slot::Kind::kHeld}) && form_.slots[slot].value > 1)
        loose.push_back(slot);
    }
    for (const SlotSet& subset : SubsetsOf(loose, form_.slots)) TryExtent(subset, true);
  }

  /// Such as the end of a slice, which cannot pass its dim.
  void TieHeldSizes() {
    for (size_t slot = 0; slot < form_.slots.size(); ++slot) {
      if (IsLoose(slot, {Slot::Kind::kHeld})) Tie(slot, true);
    }
  }

  void Loosen(Pattern& pattern) {
    Ints sizes = RoomySizes();
    for (const size_t slot : pattern.count) {
      if (const auto extent = form_.slots[slot].extent) sizes[*extent] += 8;
    }
    pattern.may_repeat = true;
    pattern.may_repeat = Accepts(sizes, Probe::kRepeats);
    pattern.may_be_unsorted = true;
    pattern.may_be_unsorted = Accepts(sizes, Probe::kDescends);
  }

  void Mark(size_t slot, bool Extent::* flag) {
    if (const auto extent = form_.slots[slot].extent) form_.extents[*extent].*flag = true;
  }

  Form form_;
  const std::string* device_;
};

}  // namespace

Form Survey(const Call& example, const std::string& device) {
  return Surveyor(example, device).Run();
}

}  // namespace sporadic::kit
