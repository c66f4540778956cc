#include "growth/plan.h"

#include <algorithm>
#include <map>

#include "growth/draw.h"
#include "growth/hints.h"
#include "trial.h"

namespace sporadic::kit {
namespace {

/// Around the sizes of vectors, warps and blocks.
constexpr std::array<int64_t, 30> kBoundaries{0,   1,   2,   3,   4,   5,   7,   8,    9,    15,
                                              16,  17,  31,  32,  33,  63,  64,  65,   127,  128,
                                              129, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025};
/// Around those of tasks, and of 16-bit counters. Each round takes the next three.
constexpr std::array<int64_t, 12> kLongSizes{2049, 4097,   70'001,  4096,   65'537, 131'075,
                                             8193, 65'536, 262'147, 16'385, 32'768, 1'048'579};
constexpr std::array<int64_t, 12> kShortSizes{1, 2, 2, 3, 3, 4, 5, 6, 7, 9, 17, 33};

/// What one case is to show.
struct Aim {
  size_t form = 0;
  std::optional<size_t> focus = {};  ///< The extent that has `size`. Without one, all are large.
  int64_t size = 0;
  int64_t budget = 0;
  std::optional<DType> dtype = {};
  std::optional<Values> values = {};
  bool spoiled = false;
  bool is_thin = false;
  bool favours_positions = true;  ///< Over the width of their rows, where both cannot be large.
};

/// The input whose dtype stands for the call's, if it has a choice.
const InputDef* MainInput(const Form& form) {
  const InputDef* main = nullptr;
  for (const Part& part : form.parts) {
    const InputDef& def = form.example.primitive->inputs[part.input];
    if (!TakesIndices(def) && (main == nullptr || main->type.allowed.size() == 1)) main = &def;
  }
  return main;
}

/// The inferred outputs count, and so does work such as a product's, which neither side shows.
int64_t CostOf(const Form& form, const Recipe& recipe) try {
  const std::optional<Call> call = Outline(form, recipe);
  if (!call) return INT64_MAX;
  double positions = 1;
  double work = 1;
  for (const Pattern& pattern : form.patterns) {
    const auto count = static_cast<double>(form.ProductOf(pattern.count, recipe.sizes));
    positions = std::max(positions, PairsEntries(*call->primitive) ? positions * count / 4 : count);
  }
  for (size_t e = 0; e < form.extents.size(); ++e) {
    const Extent& extent = form.extents[e];
    if (extent.is_dim && !extent.counts_positions && !extent.limits_positions)
      work *= static_cast<double>(recipe.sizes[e]);
  }
  double cost = static_cast<double>(ElementsIn(*call));
  const Trial trial(*call, Feeding::kConstantSizes);
  for (const std::vector<Abstract>& list : trial.node().outputs) {
    for (const Abstract& output : list) {
      double elements = 1;
      for (const int64_t dim : output.shape) elements *= std::abs(static_cast<double>(dim));
      cost += elements;
    }
  }
  return static_cast<int64_t>(std::min(std::max(cost, positions * work / 4), 1e18));
} catch (const Error&) {
  return INT64_MAX;
}

class Planner {
 public:
  Planner(const std::vector<const Form*>& forms, const SessionOptions& tested, uint64_t seed)
      : forms_(&forms), tested_(&tested), random_(seed) {
    for (size_t f = 0; f < forms.size(); ++f) {
      most_extents_ = std::max(most_extents_, forms[f]->extents.size());
      const InputDef* main = MainInput(*forms[f]);
      for (DTypeSet left = main ? main->type.allowed : DType::kInt64; left.size() > 0;
           left = left - left.first()) {
        if (!forms[f]->extents.empty() && ChooseDTypes(*forms[f], left.first()))
          forms_by_dtype_[left.first()].push_back(f);
      }
    }
    for (const auto& [dtype, able] : forms_by_dtype_) dtypes_.push_back(dtype);
    most_extents_ = std::min<size_t>(most_extents_, 5);
  }

  void AddRound(int round) {
    if (dtypes_.empty()) return;
    for (size_t e = 0; e < most_extents_; ++e) {
      for (const int64_t size : kBoundaries) Add(Along(e, size, size + 2000));
      for (int k = 0; k < 3; ++k)
        AddLong(e, kLongSizes[(3 * round + k) % kLongSizes.size()], round);
      AddVast(e);
    }
    for (size_t f = 0; f < forms_->size(); ++f) Add({.form = f, .budget = 6000});
    for (const DType dtype : dtypes_) AddDType(dtype, round);
    for (int k = 0; k < 36; ++k) {
      Aim aim = Anywhere(k < 32 ? 200 : 12'000, UsualDType());
      aim.spoiled = true;
      if (!(*forms_)[aim.form]->patterns.empty()) Add(aim);
    }
    AddThin();
    Aim wide = Anywhere(round == 0 ? 40'000 : 200'000, UsualDType());
    wide.favours_positions = false;
    Add(wide);
    Add(Anywhere(round == 0 ? 250'000 : 500'000, UsualDType()));
  }

  void AddGradients() {
    if (dtypes_.empty()) return;
    const DType dtype = forms_by_dtype_.contains(DType::kFloat64) ? DType::kFloat64 : UsualDType();
    for (size_t e = 0; e < most_extents_; ++e) Add(Along(e, 67, 500, dtype));
    Add(Anywhere(3000, dtype));
  }

  std::vector<PlannedCase> Sorted() {
    std::ranges::stable_sort(cases_, {}, &PlannedCase::cost);
    return std::move(cases_);
  }

 private:
  DType UsualDType() {
    return forms_by_dtype_.contains(DType::kFloat32) ? DType::kFloat32 : random_.Among(dtypes_);
  }

  Aim Anywhere(int64_t budget, DType dtype) {
    return {.form = random_.Among(forms_by_dtype_[dtype]), .budget = budget, .dtype = dtype};
  }

  /// Extents are told apart by their place, so it takes a form that has the `e`th if it finds one.
  Aim Along(size_t e, int64_t size, int64_t budget, std::optional<DType> dtype = {}) {
    if (!dtype) dtype = random_.OneIn(3) ? random_.Among(dtypes_) : UsualDType();
    Aim aim = Anywhere(budget, *dtype);
    for (int tries = 0; tries < 8 && e >= (*forms_)[aim.form]->extents.size(); ++tries)
      aim = Anywhere(budget, *dtype);
    const size_t extents = (*forms_)[aim.form]->extents.size();
    aim.focus = (e + most_extents_ < extents && random_.OneIn(2) ? e + most_extents_ : e) % extents;
    aim.size = size;
    return aim;
  }

  void AddLong(size_t e, int64_t size, int round) {
    Aim aim = Along(e, size, 3 * size + 20'000, UsualDType());
    // Only an exact sum shows that one term of so many is missing.
    if (round < 3 && size > 60'000) aim.values = round == 1 ? Values::kPositive : Values::kWhole;
    if (round < 2 && size / 2 == 2048) aim.values = Values::kFractions;
    Add(aim);
  }

  /// Only a limit that takes no memory can pass 32 bits. Others are too costly, and left out.
  void AddVast(size_t e) {
    const Aim aim = Along(e, kVast, 3000);
    if ((*forms_)[aim.form]->extents[aim.focus.value_or(0)].limits_positions) Add(aim);
  }

  /// Rows times columns beyond 32 bits, with few entries.
  void AddThin() {
    Aim aim = Anywhere(160'000, UsualDType());
    aim.is_thin = true;
    const auto is_matrix = [](const Pattern& pattern) { return pattern.limits.size() > 1; };
    if (std::ranges::any_of((*forms_)[aim.form]->patterns, is_matrix)) Add(aim);
  }

  void AddDType(DType dtype, int round) {
    Aim anywhere = Anywhere(round == 0 ? 18'000 : 60'000, dtype);
    if (round == 0) anywhere.values = Values::kFractions;
    Add(anywhere);
    const bool is_usual = dtype == DType::kFloat32 || dtypes_.size() == 1;
    for (size_t e = 0; e < most_extents_; ++e) {
      if (!dtypes::kFloat.contains(dtype) && !is_usual && round == 0 && e != 0) continue;
      Aim aim = Along(dtypes::kFloat.contains(dtype) || round > 0 ? e : random_.Below(5),
                      round == 1 ? 66'000 : 4099, 10'000, dtype);
      if (round < 2 && dtypes::kFloat.contains(dtype)) aim.values = Values::kWhole;
      Add(aim);
      aim.values = Values::kPositive;
      if (dtypes::kHalf.contains(dtype)) Add(aim);
    }
    for (size_t v = 0; v < kValuesNames.size(); ++v) {
      for (size_t e = 0; e < (is_usual ? most_extents_ : 1); ++e) {
        const auto values = static_cast<Values>(v);
        if (!is_usual && round == 0 && values != Values::kHigh && !random_.OneIn(5)) continue;
        Aim aim = Along(is_usual ? e : random_.Below(5), 35 + random_.Below(200), 1500, dtype);
        aim.values = values;
        Add(aim);
      }
    }
  }

  Values AnyValues() {
    return static_cast<Values>(random_.Below(random_.OneIn(2) ? 3 : std::ssize(kValuesNames)));
  }

  /// The other inputs first try to follow the main one, then to be as in the example, then others.
  std::optional<std::vector<DType>> ChooseDTypes(const Form& form, DType main,
                                                 bool is_wide = false) {
    const InputDef* main_def = MainInput(form);
    for (int attempt = 0; attempt < 6; ++attempt) {
      std::map<std::string_view, DType> variables;
      if (main_def != nullptr) variables[main_def->type.variable] = main;
      const bool is_mixed = attempt == 0 && !is_wide && random_.OneIn(3);
      const DType index = is_wide || random_.OneIn(2) ? DType::kInt64 : DType::kInt32;
      Recipe recipe{.sizes = form.example_sizes()};
      for (const Part& part : form.parts) {
        const InputDef& def = form.example.primitive->inputs[part.input];
        DType dtype = form.example_of(part).dtype();
        if (TakesIndices(def) && attempt < 3) {
          dtype = is_mixed ? (random_.OneIn(2) ? DType::kInt32 : DType::kInt64) : index;
        } else if (&def == main_def || (!TakesIndices(def) && attempt % 3 == 0)) {
          dtype = main;
        } else if (!TakesIndices(def) && attempt % 3 == 2) {
          dtype = Widest(main) == main ? DType::kFloat64 : DType::kFloat32;
        }
        if (!def.type.allowed.contains(dtype)) dtype = form.example_of(part).dtype();
        if (!def.type.variable.empty())
          dtype = variables.try_emplace(def.type.variable, dtype).first->second;
        recipe.dtypes.push_back(dtype);
      }
      if (HasKernel(form, recipe)) return recipe.dtypes;
    }
    return std::nullopt;
  }

  bool HasKernel(const Form& form, const Recipe& recipe) {
    const auto [known, is_new] = has_kernel_.try_emplace({&form, recipe.dtypes}, false);
    try {
      const std::optional<Call> call = is_new ? Outline(form, recipe) : std::nullopt;
      if (call) known->second = Trial(*call, Feeding::kConstantSizes).CanRun(*tested_);
    } catch (const Error& refusal) {
      if (refusal.kind() == ErrorKind::kInternal) throw;
    }
    return known->second;
  }

  Ints FirstSizes(const Form& form, const Aim& aim) {
    Ints sizes;
    for (const Extent& extent : form.extents) {
      const int64_t large = extent.counts_positions ? aim.budget / 3
                            : extent.limits_positions
                                ? aim.budget >> (3 + random_.Below(5))
                                : aim.budget >> (form.extents.size() == 1 ? 0 : random_.Below(8));
      const int64_t thin = extent.counts_positions ? 300 : extent.limits_positions ? 70'001 : 1;
      const int64_t beside_focus = aim.size > 60'000 && extent.limits_positions
                                       ? 1 + random_.Below(3)
                                       : random_.Among(kShortSizes);
      sizes.push_back(aim.is_thin ? thin
                      : aim.focus ? beside_focus
                                  : large + 1 + random_.Below(16));
    }
    if (aim.focus) sizes[*aim.focus] = aim.size;
    return sizes;
  }

  /// Changes the sizes but the focus until the positions have room, and the cost is near the
  /// budget.
  std::optional<int64_t> Fit(const Form& form, const Aim& aim, Recipe& recipe) {
    Ints& sizes = recipe.sizes;
    for (int step = 0; step < 100; ++step) {
      const bool has_room = HasRoom(form, sizes);
      const int64_t cost = has_room ? CostOf(form, recipe) : 0;
      if (has_room && cost <= aim.budget) return cost;
      const auto weight = [&](size_t e) {
        const Extent& extent = form.extents[e];
        if (aim.focus == e || sizes[e] == 1) return 0.0;
        if (!has_room) return extent.counts_positions ? static_cast<double>(sizes[e]) : 0.0;
        const auto size = static_cast<double>(sizes[e]);
        if (extent.counts_positions) return std::pow(size, aim.favours_positions ? 0.15 : 0.5);
        return extent.limits_positions || (!extent.is_dim && !form.patterns.empty())
                   ? std::pow(size, aim.favours_positions ? 0.4 : 0.7)
                   : size;
      };
      size_t heaviest = 0;
      for (size_t e = 0; e < sizes.size(); ++e)
        heaviest = weight(e) > weight(heaviest) ? e : heaviest;
      if (!has_room && (!aim.focus || form.extents[*aim.focus].counts_positions) && step < 40) {
        for (size_t e = 0; e < sizes.size(); ++e) {
          if (form.extents[e].limits_positions && aim.focus != e) sizes[e] = sizes[e] * 3 / 2 + 1;
        }
      } else if (weight(heaviest) > 0) {
        const bool is_far = cost / 16 > aim.budget;
        sizes[heaviest] = is_far ? (sizes[heaviest] + 3) / 4 : (sizes[heaviest] + 1) / 2;
      } else {
        return has_room && cost <= 12 * aim.size + aim.budget && cost < 5'000'000
                   ? std::optional(cost)
                   : std::nullopt;
      }
    }
    return std::nullopt;
  }

  void Add(const Aim& aim) {
    const Form& form = *(*forms_)[aim.form];
    if (form.extents.empty()) return;
    const auto dtypes = ChooseDTypes(form, aim.dtype.value_or(UsualDType()), aim.size == kVast);
    if (!dtypes && aim.dtype) return;
    Recipe recipe{.seed = static_cast<uint64_t>(random_.Below(1'000'000)),
                  .sizes = FirstSizes(form, aim),
                  .dtypes = dtypes.value_or(std::vector<DType>()),
                  .values = aim.values.value_or(AnyValues()),
                  .spoiled = aim.spoiled};
    if (const auto cost = Fit(form, aim, recipe)) cases_.push_back({aim.form, recipe, *cost});
  }

  const std::vector<const Form*>* forms_;
  const SessionOptions* tested_;
  Random random_;
  size_t most_extents_ = 0;
  std::vector<DType> dtypes_;
  std::map<DType, std::vector<size_t>> forms_by_dtype_;
  std::map<std::pair<const Form*, std::vector<DType>>, bool> has_kernel_;
  std::vector<PlannedCase> cases_;
};

}  // namespace

std::vector<PlannedCase> PlanLargeCases(const std::vector<const Form*>& forms,
                                        const SessionOptions& tested, uint64_t seed, int rounds) {
  Planner planner(forms, tested, seed);
  for (int round = 0; round < rounds; ++round) planner.AddRound(round);
  return planner.Sorted();
}

std::vector<PlannedCase> PlanGradientCases(const std::vector<const Form*>& forms, uint64_t seed,
                                           int rounds) {
  const SessionOptions cpu;
  Planner planner(forms, cpu, seed);
  for (int round = 0; round < rounds; ++round) planner.AddGradients();
  return planner.Sorted();
}

}  // namespace sporadic::kit
