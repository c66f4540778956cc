#include "growth/dtypes.h"

#include "growth/draw.h"
#include "trial.h"

namespace sporadic::kit {
namespace {

const InputDef* MainInput(const Form& form) {
  const InputDef* main = nullptr;
  for (const Part& part : form.parts) {
    const InputDef& def = form.example.primitive->inputs[part.input];
    if (!TakesIndices(def) && (main == nullptr || main->type.allowed.size() == 1)) main = &def;
  }
  return main;
}

}  // namespace

DTypeSet MainDTypes(const Form& form) {
  const InputDef* main = MainInput(form);
  return main != nullptr ? main->type.allowed : DType::kInt64;
}

/// Other data first tries the main dtype, then the example's, then a real one. After that the same
/// again, with the example's indices.
std::optional<std::vector<DType>> DTypeChooser::Choose(const Form& form, DType main,
                                                       bool needs_int64, Random& random) {
  const InputDef* main_def = MainInput(form);
  for (int attempt = 0; attempt < 6; ++attempt) {
    std::map<std::string_view, DType> variables;
    if (main_def != nullptr) variables[main_def->type.variable] = main;
    const bool is_mixed = attempt == 0 && !needs_int64 && random.OneIn(3);
    const DType index = needs_int64 || random.OneIn(2) ? DType::kInt64 : DType::kInt32;
    Recipe recipe{.sizes = form.example_sizes()};
    for (const Part& part : form.parts) {
      const InputDef& def = form.example.primitive->inputs[part.input];
      DType dtype = form.example_of(part).dtype();
      if (TakesIndices(def) && attempt < 3) {
        dtype = is_mixed ? (random.OneIn(2) ? DType::kInt32 : DType::kInt64) : index;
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

bool DTypeChooser::HasKernel(const Form& form, const Recipe& recipe) {
  const auto [known, is_new] = has_kernel_.try_emplace({&form, recipe.dtypes}, false);
  try {
    const std::optional<Call> call = is_new ? Outline(form, recipe) : std::nullopt;
    if (call) known->second = Trial(*call, Feeding::kConstantSizes).CanRun(*tested_);
  } catch (const Error& refusal) {
    if (refusal.kind() == ErrorKind::kInternal) throw;
  }
  return known->second;
}

}  // namespace sporadic::kit
