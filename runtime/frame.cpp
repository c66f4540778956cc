#include "frame.h"

#include <sporadic/internal/message.h>

#include <algorithm>

namespace sporadic {
namespace {

constexpr uint64_t kRunsBetweenTrims = 64;

std::unique_ptr<Inference> InferenceOf(const CNode& node) {
  std::vector<std::vector<Abstract>> inputs(node.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (const Value value : node.inputs[index]) inputs[index].push_back({value.abstract().dtype});
  }
  return std::make_unique<Inference>(*node.primitive, node.attrs, std::move(inputs));
}

}  // namespace

class Frame::Context final : public KernelContext {
 public:
  Context(Frame& frame, const Step& step, StepState& state, bool alone)
      : frame_(&frame), step_(&step), state_(&state), alone_(alone) {
    for (const auto& [slot, value] : state.known_values) frame.made_[slot] = value;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { state_->scratch.clear(); }

  const CNode& node() const override { return *step_->node; }

  const Tensor& input(size_t index, size_t list_element) const override {
    const size_t position = step_->input_starts.at(index) + list_element;
    if (position >= step_->input_starts.at(index + 1)) {
      Fail(ErrorKind::kInternal, "the kernel reads past a list's end");
    }
    return (*frame_)[step_->inputs[position]];
  }

  void* MutableVariable(size_t index) override {
    Tensor& variable = Variable(index);
    if (!variable.is_on_host() && variable.is_shared()) {
      Tensor own =
          Tensor::Adopt(variable.dtype(), variable.shape(),
                        Take(step_->device, variable.byte_size()), MemoryOf(step_->device));
      stream().Copy(variable, own);
      variable = std::move(own);
    }
    return variable.mutable_data();
  }

  void SetVariable(size_t index, Tensor value) override {
    Tensor& variable = Variable(index);
    if (!value.is_in(MemoryOf(step_->device)) || value.dtype() != variable.dtype() ||
        value.shape() != variable.shape()) {
      Fail("the variable is {}{}, and cannot become {}{}", variable.dtype(), variable.shape(),
           value.dtype(), value.shape());
    }
    stream().Synchronize();  // Queued work may yet refuse the run.
    variable = value.is_borrowed() ? value.Clone() : std::move(value);
  }

  void* MutableState() override {
    if (!step_->state) Fail(ErrorKind::kInternal, "the operator declares no state");
    stream().Synchronize();  // Queued work may yet refuse the run.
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
    const size_t device = def.on_host ? Plan::kHost : step_->device;
    auto block =
        Within([&] { return fmt::format("{} of shape {}", def.name, shape); },
               [&] { return Take(device, Tensor::BufferSize(dtype, shape, string_bytes)); });
    return frame_->made_[slot] =
               Tensor::Adopt(dtype, std::move(shape), std::move(block), MemoryOf(device));
  }

  Tensor& AllocateOutputOverInput(OutputId output) override {
    const Slot slot = SlotOf(output);
    const auto& [def, dtype, shape] = Inferred(slot);
    for (const Slot input : step_->inputs) {
      Tensor& spent = frame_->made_[input];
      if (frame_->uses_[input] != 1 || spent.is_shared() || spent.dtype() != dtype ||
          spent.shape() != shape || dtype == DType::kString || def->on_host ||
          !spent.is_in(MemoryOf(step_->device))) {
        continue;
      }
      // The output owns the buffer alone, so that writing makes no copy. The input only views it.
      Tensor& result = frame_->made_[slot] = std::move(spent);
      spent = Tensor::Adopt(dtype, shape, {std::shared_ptr<void>(), result.mutable_data()},
                            MemoryOf(step_->device));
      return result;
    }
    return AllocateOutput(output, shape, 0);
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
        Fail(ErrorKind::kInternal, "the kernel did not give {} as the {}{} that was inferred",
             def->name, dtype, shape);
      }
    }
  }

 private:
  const Memory& MemoryOf(size_t device) const { return frame_->devices_[device].pool.memory(); }

  void ExpectRoom(int64_t bytes) override {
    const std::scoped_lock lock(frame_->pools_mutex_);
    frame_->devices_[step_->device].pool.ExpectRoom(bytes);
  }

  std::shared_ptr<void> Take(size_t device, int64_t bytes) {
    std::unique_lock lock(frame_->pools_mutex_, std::defer_lock);
    if (!alone_) lock.lock();
    return frame_->devices_[device].pool.Take(bytes);
  }

  const InferredOutput& Inferred(Slot slot) const {
    return state_->outputs[slot - step_->output_starts.front()];
  }

  Tensor& Variable(size_t index) {
    if (!step_->primitive->stateful || !step_->primitive->inputs.at(index).resource) {
      Fail(ErrorKind::kInternal, "only a stateful operator's resource input can be updated");
    }
    return frame_->variables_[&input(index, 0) - frame_->variables_.data()];
  }

  Slot SlotOf(OutputId output) const {
    const Slot slot = step_->output_starts.at(output.index) + output.element;
    if (slot >= step_->output_starts.at(output.index + 1)) {
      Fail(ErrorKind::kInternal, "the kernel writes past a list's end");
    }
    return slot;
  }

  void* AllocateScratch(int64_t count, int64_t element_size) override {
    const int64_t bytes = Tensor::BufferSize(DType::kUInt8, {count, element_size});
    return state_->scratch.emplace_back(Take(step_->device, bytes)).get();
  }

  void RunTasks(int64_t count, const std::function<void(int64_t)>& task) const override {
    frame_->threads_->ParallelFor(count, task);
  }

  Frame* frame_;
  const Step* step_;
  StepState* state_;
  bool alone_;
};

Frame::Frame(const Plan& plan, const ThreadPool& threads, std::span<Tensor> variables)
    : plan_(&plan),
      threads_(&threads),
      variables_(variables),
      steps_(plan.steps.size()),
      uses_(plan.uses),
      made_(plan.uses.size()) {
  for (const Device* device : plan.devices) {
    devices_.push_back({BufferPool(device->memory(), plan.memory_limit), device->NewStream()});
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
  // Nothing is updated after a device has refused. Its own stream sees to that by itself.
  for (size_t device = 0; step.primitive->stateful && device < devices_.size(); ++device) {
    if (device != step.device) devices_[device].stream->Synchronize();
  }
  Within([&] { return Describe(*step.node); },
         [&] {
           for (const auto& [variable, snapshot] : step.snapshots)
             made_[snapshot] = (*this)[variable];
           if (!HasSignature(step, state)) Resize(step, state);
           Context context(*this, step, state, alone);
           step.kernel->Launch(context);
           context.CheckOutputs();
         });
  // The host may read these outputs next. What the stream throws names its own node.
  if (step.device == Plan::kHost) return;
  const auto is_on_host = [](const InferredOutput& output) { return output.def->on_host; };
  if (std::ranges::count_if(state.outputs, is_on_host) > std::ssize(state.known_values)) {
    devices_[step.device].stream->Synchronize();
  }
}

void Frame::Retire(const Step& step) {
  for (const Slot slot : step.inputs) {
    if (--uses_[slot] == 0) Release(slot);
  }
  for (Slot slot = step.output_starts.front(); slot < step.output_starts.back(); ++slot) {
    if (uses_[slot] == 0) Release(slot);
  }
}

void Frame::Synchronize() {
  for (const DeviceState& device : devices_) device.stream->Synchronize();
}

void Frame::Clear() {
  for (Slot slot = 0; slot < made_.size(); ++slot) Release(slot);
  uses_ = plan_->uses;
  for (DeviceState& device : devices_) device.pool.EndRun();
  if (++runs_ % kRunsBetweenTrims != 0) return;
  for (DeviceState& device : devices_) device.pool.Trim();
}

}  // namespace sporadic
