#include "frame.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

#include <algorithm>

namespace sporadic {
namespace {

constexpr uint64_t kRunsBetweenTrims = 64;

}  // namespace

class Frame::Context final : public KernelContext {
 public:
  Context(Frame& frame, const Step& step, StepState& state)
      : frame_(&frame), step_(&step), state_(&state) {
    for (const auto& [slot, value] : state.known_values) frame.made_[slot] = value;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { state_->scratch.clear(); }

  const CNode& node() const override { return *step_->node; }

  const Tensor& input(size_t index, size_t list_element) const override {
    const size_t position = step_->input_starts.at(index) + list_element;
    if (position >= step_->input_starts.at(index + 1)) {
      throw UnexpectedError("the kernel reads past a list's end");
    }
    return (*frame_)[step_->inputs[position]];
  }

  void* MutableVariable(size_t index) override {
    Tensor& variable = Variable(index);
    if (!variable.is_on_host() && variable.is_shared()) {
      BufferPool& pool = frame_->devices_[step_->device].pool;
      Tensor own = Tensor::Adopt(variable.dtype(), variable.shape(),
                                 pool.Take(variable.byte_size()), pool.memory());
      stream().Copy(variable, own);
      variable = std::move(own);
    }
    return variable.mutable_data();
  }

  void SetVariable(size_t index, Tensor value) override {
    Tensor& variable = Variable(index);
    if (!value.is_in(frame_->devices_[step_->device].pool.memory()) ||
        value.dtype() != variable.dtype() || value.shape() != variable.shape()) {
      Fail("the variable is {}{}, and cannot become {}{}", variable.dtype(), variable.shape(),
           value.dtype(), value.shape());
    }
    variable = value.is_borrowed() ? value.Clone() : std::move(value);
  }

  void* MutableState() override {
    if (!step_->state) throw UnexpectedError("the operator declares no state");
    return frame_->variables_[*step_->state].mutable_data();
  }

  DType output_dtype(OutputId output) const override { return Inferred(SlotOf(output)).dtype; }

  const Tensor& output(OutputId output) const override { return frame_->made_[SlotOf(output)]; }

  const Shape& output_shape(OutputId output) const override {
    return Inferred(SlotOf(output)).shape;
  }

  Tensor& AllocateOutput(OutputId output, Shape shape, int64_t string_bytes) override {
    const Slot slot = SlotOf(output);
    const OutputDef& def = *Inferred(slot).def;
    const DType dtype = Inferred(slot).dtype;
    BufferPool& pool = frame_->devices_[def.on_host ? Plan::kHost : step_->device].pool;
    auto block = Within([&] { return fmt::format("{} of shape {}", def.name, shape); },
                        [&] { return pool.Take(Tensor::BufferSize(dtype, shape, string_bytes)); });
    return frame_->made_[slot] =
               Tensor::Adopt(dtype, std::move(shape), std::move(block), pool.memory());
  }

  void SetOutput(OutputId output, Tensor tensor) override {
    frame_->made_[SlotOf(output)] = std::move(tensor);
  }

  Stream& stream() override { return *frame_->devices_[step_->device].stream; }

  /// Later kernels trust inference, so a kernel that departs from it must not get past.
  void CheckOutputs() const {
    for (Slot slot = step_->output_starts.front(); slot < step_->output_starts.back(); ++slot) {
      const Tensor& made = frame_->made_[slot];
      const auto& [def, dtype, shape] = Inferred(slot);
      if (!made.defined() || made.dtype() != dtype || !shape.Admits(made.shape())) {
        throw UnexpectedError(fmt::format(
            "the kernel did not give {} as the {}{} that was inferred", def->name, dtype, shape));
      }
    }
  }

 private:
  const InferredOutput& Inferred(Slot slot) const {
    return state_->outputs[slot - step_->output_starts.front()];
  }

  Tensor& Variable(size_t index) {
    if (!step_->primitive->stateful || !step_->primitive->inputs.at(index).resource) {
      throw UnexpectedError("only a stateful operator's resource input can be updated");
    }
    return frame_->variables_[&input(index, 0) - frame_->variables_.data()];
  }

  Slot SlotOf(OutputId output) const {
    const Slot slot = step_->output_starts.at(output.index) + output.element;
    if (slot >= step_->output_starts.at(output.index + 1)) {
      throw UnexpectedError("the kernel writes past a list's end");
    }
    return slot;
  }

  void* AllocateScratch(int64_t count, int64_t element_size) override {
    const int64_t bytes = Tensor::BufferSize(DType::kUInt8, {count, element_size});
    return state_->scratch.emplace_back(frame_->devices_[step_->device].pool.Take(bytes)).get();
  }

  void RunTasks(int64_t count, const std::function<void(int64_t)>& task) const override {
    frame_->threads_->ParallelFor(count, task);
  }

  Frame* frame_;
  const Step* step_;
  StepState* state_;
};

Frame::Frame(const Plan& plan, const ThreadPool& threads, std::span<Tensor> variables)
    : plan_(&plan),
      threads_(&threads),
      variables_(variables),
      steps_(plan.steps.size()),
      made_(plan.uses.size()) {
  for (const Device* device : plan.devices) {
    devices_.push_back({BufferPool(device->memory()), device->NewStream()});
  }
  tensors_.reserve(made_.size());
  for (const Tensor& tensor : made_) tensors_.push_back(&tensor);
  for (const auto& [slot, constant] : plan.constants) tensors_[slot] = &constant;
  for (size_t i = 0; i < variables.size(); ++i) tensors_[plan.variables[i]] = &variables[i];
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

void Frame::Resize(const Step& step, StepState& state) const {
  size_t position = 0;
  bool is_unchanged = true;
  VisitSignature(step, [&](int64_t number) {
    if (position >= state.signature.size() || state.signature[position] != number)
      is_unchanged = false;
    ++position;
  });
  if (is_unchanged) return;

  std::vector<std::vector<Abstract>> inputs(step.primitive->inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const bool is_read = step.primitive->inputs[index].shape_like;
    for (size_t i = step.input_starts[index]; i < step.input_starts[index + 1]; ++i) {
      const Tensor& input = (*this)[step.inputs[i]];
      inputs[index].push_back({input.dtype(), input.shape(), is_read ? input : Tensor()});
    }
  }
  state.signature.clear();
  state.outputs.clear();
  state.known_values.clear();
  auto outputs = Infer(*step.primitive, step.node->attrs, std::move(inputs));
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::vector<Abstract>& declared = step.node->outputs[index];
    if (!std::ranges::equal(outputs[index], declared, {}, &Abstract::dtype, &Abstract::dtype)) {
      throw UnexpectedError("inference has changed an output's dtype, or the length of a list");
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

void Frame::Launch(size_t step_index) {
  const Step& step = plan_->steps[step_index];
  if (step.primitive->stateful) Synchronize();  // Nothing is updated after a device has refused.
  Within([&] { return Describe(*step.node); },
         [&] {
           for (const auto& [variable, snapshot] : step.snapshots)
             made_[snapshot] = (*this)[variable];
           Resize(step, steps_[step_index]);
           Context context(*this, step, steps_[step_index]);
           step.kernel->Launch(context);
           context.CheckOutputs();
         });
  // The host may read these outputs next. What the stream throws names its own node.
  if (step.device == Plan::kHost) return;
  const StepState& state = steps_[step_index];
  const auto is_on_host = [](const InferredOutput& output) { return output.def->on_host; };
  if (std::ranges::count_if(state.outputs, is_on_host) > std::ssize(state.known_values)) {
    devices_[step.device].stream->Synchronize();
  }
}

void Frame::Synchronize() {
  for (const DeviceState& device : devices_) device.stream->Synchronize();
}

void Frame::Clear() {
  for (Slot slot = 0; slot < made_.size(); ++slot) Release(slot);
  if (++runs_ % kRunsBetweenTrims != 0) return;
  for (DeviceState& device : devices_) device.pool.Trim();
}

}  // namespace sporadic
