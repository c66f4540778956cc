#include "growth/plan.h"

#include <algorithm>
#include <map>

#include "growth/draw.h"
#include "growth/dtypes.h"
#include "growth/hints.h"
#include "growth/sizes.h"

namespace sporadic::kit {
namespace {

/// Around the sizes of vectors, warps and blocks.
constexpr std::array<int64_t, 30> kBoundaries{0,   1,   2,   3,   4,   5,   7,   8,    9,    15,
                                              16,  17,  31,  32,  33,  63,  64,  65,   127,  128,
                                              129, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025};
/// Around those of tasks, and of 16-bit counters. Each round takes the next three.
constexpr std::array<int64_t, 12> kLongSizes{2049, 4097,   70'001,  4096,   65'537, 131'075,
                                             8193, 65'536, 262'147, 16'385, 32'768, 1'048'579};

class Planner {
 public:
  Planner(const std::vector<const Form*>& forms, const SessionOptions& tested, uint64_t seed)
      : forms_(&forms), chooser_(tested), random_(seed) {
    for (size_t f = 0; f < forms.size(); ++f) {
      most_extents_ = std::max(most_extents_, forms[f]->extents.size());
      for (DTypeSet left = MainDTypes(*forms[f]); left.size() > 0; left = left - left.first()) {
        if (!forms[f]->extents.empty() && chooser_.Choose(*forms[f], left.first(), false, random_))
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
    AddEven();
    for (const int64_t multiple : {16, 32, 64}) AddAligned(multiple);
    Aim wide = Anywhere(round == 0 ? 40'000 : 200'000, UsualDType());
    wide.favours_positions = false;
    Add(wide);
    Add(Anywhere(round == 0 ? 250'000 : 500'000, UsualDType()));
  }

  void AddGradients(bool is_thorough) {
    if (dtypes_.empty()) return;
    const DType dtype = forms_by_dtype_.contains(DType::kFloat64) ? DType::kFloat64 : UsualDType();
    for (size_t e = 0; e < most_extents_; ++e) {
      Aim aim = Along(e, 67, 500, dtype);
      Add(aim);
      aim.values = Values::kPositive;
      Add(aim);
      if (is_thorough) Add(Along(e, 70'001, 70'001, dtype));
    }
    Add(Anywhere(3000, dtype));
  }

  std::vector<PlannedCase> Sorted() {
    std::ranges::stable_sort(cases_, {}, &PlannedCase::cost);
    if (!cases_.empty() && IsLongComposite(forms_->front()->example.primitive)) return Sample();
    return std::move(cases_);
  }

 private:
  /// Each case compiles all the steps, and those are judged as operators anyway. So it keeps some
  /// of the cheap cases, and the first that has long inputs.
  std::vector<PlannedCase> Sample() const {
    constexpr int64_t kLong = 1 << 15;
    std::vector<PlannedCase> sample;
    for (size_t i = 0; const PlannedCase& planned : cases_) {
      const std::optional<Call> call = Outline(*(*forms_)[planned.form], planned.recipe);
      const bool is_long = call && ElementsIn(*call) > kLong;
      if (is_long || (i++ % 6 == 0 && planned.cost < kLong)) sample.push_back(planned);
      if (is_long) break;
    }
    return sample;
  }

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

  /// Many rows that start beyond 16 bits.
  void AddEven() {
    Aim aim = Anywhere(450'000, UsualDType());
    aim.is_even = true;
    aim.values = Values::kWhole;
    const auto has_pointers = [](const Pattern& pattern) { return pattern.pointers.has_value(); };
    if (std::ranges::any_of((*forms_)[aim.form]->patterns, has_pointers)) Add(aim);
  }

  /// A kernel may have a fast path for when every size is a multiple of its tile's.
  void AddAligned(int64_t multiple) {
    Aim aim = Anywhere(multiple == 16 ? 30'000 : 70'000, UsualDType());
    aim.multiple = multiple;
    aim.values = Values::kWhole;
    Add(aim);
  }

  /// Rows times columns beyond 32 bits, with few entries.
  void AddThin() {
    Aim aim = Anywhere(160'000, UsualDType());
    aim.is_thin = true;
    const auto is_matrix = [](const Pattern& pattern) { return pattern.limits.size() > 1; };
    if (std::ranges::any_of((*forms_)[aim.form]->patterns, is_matrix)) Add(aim);
  }

  /// Later rounds give every dtype what the first gives the usual one.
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
        const int64_t size = 35 + random_.Below(200);
        Aim aim = Along(is_usual ? e : random_.Below(5), size, 1500, dtype);
        aim.values = values;
        Add(aim);
      }
    }
  }

  Values AnyValues() {
    return static_cast<Values>(random_.Below(random_.OneIn(2) ? 3 : std::ssize(kValuesNames)));
  }

  void Add(const Aim& aim) {
    const Form& form = *(*forms_)[aim.form];
    if (form.extents.empty()) return;
    const auto dtypes =
        chooser_.Choose(form, aim.dtype.value_or(UsualDType()), aim.size == kVast, random_);
    if (!dtypes && aim.dtype) return;
    Recipe recipe{.seed = static_cast<uint64_t>(random_.Below(1'000'000)),
                  .sizes = FirstSizes(form, aim, random_),
                  .dtypes = dtypes.value_or(std::vector<DType>()),
                  .values = aim.values.value_or(AnyValues()),
                  .spoiled = aim.spoiled,
                  .even = aim.is_even};
    if (ReadsRecords(*form.example.primitive)) recipe.dtypes.clear();
    if (const auto cost = FitSizes(form, aim, recipe)) cases_.push_back({aim.form, recipe, *cost});
  }

  const std::vector<const Form*>* forms_;
  DTypeChooser chooser_;
  Random random_;
  size_t most_extents_ = 0;
  std::vector<DType> dtypes_;
  std::map<DType, std::vector<size_t>> forms_by_dtype_;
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
  for (int round = 0; round < rounds; ++round) planner.AddGradients(round == 1);
  return planner.Sorted();
}

}  // namespace sporadic::kit
