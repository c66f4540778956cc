#include "selection.h"

#include <sporadic/internal/message.h>

#include <algorithm>

namespace sporadic {

Selection::Selection(const FuncGraph& placed, const Plan& plan, std::span<const std::string> names)
    : steps(plan.steps.size()) {
  std::vector<bool> slots(plan.uses.size());
  for (const std::string& name : names) {
    const AnyValue* const value = &placed.output(name);
    const auto is_it = [&](const auto& named) { return &named.second == value; };
    const size_t output =
        std::ranges::find_if(plan.named_outputs, is_it) - plan.named_outputs.begin();
    if (std::ranges::count(outputs, output) > 0) Fail("output {} is asked for twice", Quote(name));
    outputs.push_back(output);
    for (size_t i = plan.output_starts[output]; i < plan.output_starts[output + 1]; ++i)
      slots[plan.outputs[i]] = true;
  }
  for (size_t index = steps.size(); index-- > 0;) {
    const Step& step = plan.steps[index];
    steps[index] = step.primitive->stateful;
    for (Slot slot = step.output_starts.front(); slot < step.output_starts.back(); ++slot)
      steps[index] = steps[index] || slots[slot];
    if (!steps[index]) continue;
    for (const Slot slot : step.inputs) slots[slot] = true;
  }
  for (const Slot slot : plan.inputs) inputs.push_back(slots[slot]);
}

}  // namespace sporadic
