#include "frame.h"

#include <sporadic/internal/message.h>

#include <algorithm>

#include "copy.h"
#include "frame_context.h"

namespace sporadic {
namespace {

std::unique_ptr<Inference> InferenceOf(const CNode& node) {
  std::vector<std::vector<Abstract>> inputs(node.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (const Value value : node.inputs[index]) inputs[index].push_back({value.abstract().dtype});
  }
  return std::make_unique<Inference>(*node.primitive, node.attrs, std::move(inputs));
}

}  // namespace

Frame::Frame(const Plan& plan, const ThreadPool& threads, Workspace& workspace)
    : plan_(&plan),
      threads_(&threads),
      workspace_(&workspace),
      steps_(plan.steps.size()),
      uses_(plan.uses),
      made_(plan.uses.size()) {
  tensors_.reserve(made_.size());
  for (const Tensor& tensor : made_) tensors_.push_back(&tensor);
  for (const auto& [slot, constant] : plan.constants) tensors_[slot] = &constant;
}

Frame::~Frame() = default;

void Frame::Start(const Request& request) {
  const auto bind = [&](std::span<const Slot> slots, std::span<const Tensor> tensors) {
    for (size_t i = 0; i < slots.size(); ++i) tensors_[slots[i]] = &tensors[i];
  };
  bind(plan_->inputs, request.inputs);
  bind(plan_->variables, request.variables);
  watch_ = request.watch;
  if (plan_->is_stateful) journal_.Start(request.variables, request.shares_variables);
}

/// Visits all the numbers that inference can read at run time, and always at least one.
template <class Visit>
void Frame::VisitSignature(const Step& step, const Visit& visit) const {
  visit(std::ssize(step.inputs));
  for (size_t index = 0; index < step.primitive->inputs.size(); ++index) {
    for (size_t i = step.input_starts[index]; i < step.input_starts[index + 1]; ++i) {
      const Tensor& input = (*this)[step.inputs[i]];
      visit(input.rank());
      for (const int64_t dim : input.shape()) visit(dim);
      if (!step.primitive->inputs[index].shape_like) continue;
      if (dtypes::kIndex.contains(input.dtype())) {
        for (int64_t k = 0; k < input.size(); ++k) visit(input.integer(k));
      } else {
        const auto* bytes = static_cast<const uint8_t*>(input.data());
        for (const uint8_t byte : std::span(bytes, input.byte_size())) visit(byte);
      }
    }
  }
}

bool Frame::HasSignature(const Step& step, const StepState& state) const {
  size_t position = 0;
  bool is_unchanged = true;
  VisitSignature(step, [&](int64_t number) {
    if (position >= state.signature.size() || state.signature[position] != number)
      is_unchanged = false;
    ++position;
  });
  return is_unchanged;
}

void Frame::Resize(const Step& step, StepState& state) const {
  state.signature.clear();
  state.outputs.clear();
  state.known_values.clear();
  if (!state.inference) state.inference = InferenceOf(*step.node);
  // The values that it reads belong to this run.
  const std::unique_ptr<Inference, void (*)(Inference*)> inference(
      state.inference.get(), [](Inference* used) { used->Forget(); });
  for (size_t index = 0; index < step.primitive->inputs.size(); ++index) {
    for (size_t i = step.input_starts[index]; i < step.input_starts[index + 1]; ++i) {
      inference->SetInput(index, i - step.input_starts[index], (*this)[step.inputs[i]]);
    }
  }
  auto& outputs = inference->Run();
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::vector<Abstract>& declared = step.node->outputs[index];
    if (!std::ranges::equal(outputs[index], declared, {}, &Abstract::dtype, &Abstract::dtype)) {
      Fail(ErrorKind::kInternal,
           "inference has changed an output's dtype, or the length of a list");
    }
    for (Abstract& element : outputs[index]) {
      if (const Tensor& value = element.value;
          value.defined() && step.primitive->outputs[index].on_host) {
        state.known_values.emplace_back(step.output_starts.front() + state.outputs.size(),
                                        value.is_borrowed() ? value.Clone() : value);
      }
      state.outputs.push_back(
          {&step.primitive->outputs[index], element.dtype, std::move(element.shape)});
    }
  }
  VisitSignature(step, [&](int64_t number) { state.signature.push_back(number); });
}

void Frame::Launch(size_t step_index, bool alone) {
  const Step& step = plan_->steps[step_index];
  StepState& state = steps_[step_index];
  const auto launch = [&] {
    watch_->Check();
    for (const auto& [variable, snapshot] : step.snapshots) made_[snapshot] = (*this)[variable];
    if (!HasSignature(step, state)) Resize(step, state);
    for (const auto& [slot, value] : state.known_values) made_[slot] = value;
    Context context(*this, step, state, alone);
    step.kernel->Launch(context);
    context.CheckOutputs();
  };
  step.primitive->is_its_body ? launch() : Within([&] { return Describe(*step.node); }, launch);
  // The host may read these outputs next, unless they are only the graph's. What the stream throws
  // names its own node.
  if (step.device == Plan::kHost) return;
  if (step.followers.empty() && step.node->primitive == CopyToHost()) return;
  const auto is_on_host = [](const InferredOutput& output) { return output.def->on_host; };
  if (std::ranges::count_if(state.outputs, is_on_host) > std::ssize(state.known_values)) {
    workspace_->stream(step.device).Synchronize();
  }
}

void Frame::Retire(size_t step_index) {
  const Step& step = plan_->steps[step_index];
  for (const Slot slot : step.inputs) {
    if (!steps_[step_index].is_pending && --uses_[slot] == 0) Release(slot);
  }
  for (Slot slot = step.output_starts.front(); slot < step.output_starts.back(); ++slot) {
    if (uses_[slot] == 0) Release(slot);
  }
}

void Frame::Commit(Profile* profile) {
  if (!journal_.has_writes()) return;
  journal_.Commit();
  workspace_->Synchronize();
  for (size_t i = 0; profile != nullptr && i < steps_.size(); ++i) {
    if (plan_->steps[i].is_last_update) (*profile)[i].duration += steps_[i].time_writing;
  }
}

void Frame::RollBack() noexcept {
  if (!plan_->is_stateful) return;
  // A device that has refused something does no more work until it is waited for.
  workspace_->Settle();
  journal_.RollBack();
  workspace_->Settle();
}

void Frame::Clear() {
  journal_.Clear();
  for (size_t i = 0; plan_->is_stateful && i < steps_.size(); ++i) {
    if (std::exchange(steps_[i].is_pending, false)) steps_[i].scratch.clear();
  }
  for (Slot slot = 0; slot < made_.size(); ++slot) Release(slot);
  uses_ = plan_->uses;
}

}  // namespace sporadic
