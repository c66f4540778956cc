#pragma once

#include <sporadic/internal/message.h>

#include "frame.h"
#include "scheduler.h"

namespace sporadic {

/// A kernel's view of the frame.
class Frame::Context final : public KernelContext {
 public:
  Context(Frame& frame, const Step& step, StepState& state, bool alone)
      : frame_(&frame), step_(&step), state_(&state), watch_(frame.watch_), alone_(alone) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    if (!state_->is_pending && !is_writing_) state_->scratch.clear();
  }

  const CNode& node() const override { return *step_->node; }

  const Tensor& input(size_t index, size_t list_element) const override {
    const size_t position = step_->input_starts.at(index) + list_element;
    if (position >= step_->input_starts.at(index + 1)) return LeftOut(index, list_element);
    return (*frame_)[step_->inputs[position]];
  }

  void* MutableVariable(size_t index) override {
    const size_t variable = VariableAt(index);
    if (!is_writing_) Own(variable, true);
    return const_cast<void*>(journal().variables()[variable].data());
  }

  void SetVariable(size_t index, Tensor value) override {
    const Tensor& variable = input(index, 0);
    if (!value.is_in(MemoryOf(step_->device)) || value.dtype() != variable.dtype() ||
        value.shape() != variable.shape()) {
      Fail("the variable is {}{}, and cannot become {}{}", variable.dtype(), variable.shape(),
           value.dtype(), value.shape());
    }
    journal().Replace(VariableAt(index), value.is_borrowed() ? value.Clone() : std::move(value));
  }

  void Update(Action write, const std::function<Action()>& save) override {
    for (const size_t variable : step_->updated) Own(variable, !step_->is_last_update && !save);
    state_->is_pending = step_->is_last_update || save;
    if (step_->is_last_update) return journal().OnSuccess(Standalone(std::move(write)));
    if (save) journal().OnFailure(Standalone(save()), step_->updated);
    Standalone(std::move(write))();
  }

  void* MutableState() override {
    if (!step_->state) Fail(ErrorKind::kInternal, "the operator declares no state");
    Tensor& own = journal().variables()[*step_->state];
    if (!journal().IsDisposable(*step_->state)) journal().Replace(*step_->state, own.Clone());
    return own.mutable_data();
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

  std::shared_ptr<void> Borrow(int64_t bytes) override { return Take(step_->device, bytes); }

  Stream& stream() override { return workspace().stream(step_->device); }

  std::vector<Tensor> RunBody(std::string_view name, std::span<const Tensor> inputs) override {
    const auto body = std::ranges::find(step_->bodies, name, &BodyPlan::attribute);
    if (body == step_->bodies.end() || body->plan->inputs.size() != inputs.size()) {
      Fail(ErrorKind::kInternal, "the operator runs no body {} of {} inputs", name, inputs.size());
    }
    state_->bodies.resize(step_->bodies.size());
    std::unique_ptr<Scheduler>& scheduler = state_->bodies[body - step_->bodies.begin()];
    if (!scheduler) {
      scheduler = std::make_unique<Scheduler>(*body->plan, *frame_->threads_, workspace());
    }
    return workspace().AwaitAlone([&] { return scheduler->RunBody(inputs, *watch_); });
  }

  const Memory& working_memory() const override { return workspace().working_memory(); }
  const Memory& lasting_memory() const override { return workspace().lasting_memory(); }

  int threads() const override { return frame_->threads_->size(); }

  void CheckCancelled() const override { watch_->Check(); }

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
  const Memory& MemoryOf(size_t device) const { return workspace().pool(device).memory(); }

  void ExpectRoom(int64_t bytes) override {
    const std::scoped_lock lock(workspace().pools_mutex());
    workspace().pool(step_->device).ExpectRoom(bytes);
  }

  std::shared_ptr<void> Take(size_t device, int64_t bytes) {
    std::unique_lock lock(workspace().pools_mutex(), std::defer_lock);
    if (!alone_) lock.lock();
    return workspace().pool(device).Take(bytes);
  }

  const InferredOutput& Inferred(Slot slot) const {
    return state_->outputs[slot - step_->output_starts.front()];
  }

  [[gnu::cold, gnu::noinline]] const Tensor& LeftOut(size_t index, size_t list_element) const {
    static const Tensor undefined;
    if (list_element == 0 && step_->primitive->inputs[index].optional) return undefined;
    Fail(ErrorKind::kInternal, "the kernel reads past a list's end");
  }

  Workspace& workspace() const { return *frame_->workspace_; }
  Journal& journal() const { return frame_->journal_; }

  size_t VariableAt(size_t index) const {
    if (!step_->primitive->stateful || !step_->primitive->inputs.at(index).resource) {
      Fail(ErrorKind::kInternal, "only a stateful operator's resource input can be updated");
    }
    return &input(index, 0) - journal().variables().data();
  }

  /// Gives a variable a buffer that nothing else holds and, if it `keeps_old`, that is not the old.
  void Own(size_t variable, bool keeps_old) {
    Tensor& old = journal().variables()[variable];
    if (!old.is_shared() && (!keeps_old || journal().IsDisposable(variable))) {
      old.mutable_data();  // It orders the writes after the reads of whoever held it last.
    } else if (old.is_on_host()) {
      // It becomes the variable, so it does not count; and a pool would keep the old one idle.
      journal().Replace(variable, old.Clone());
    } else {
      Tensor copy = Tensor::Adopt(old.dtype(), old.shape(), Take(step_->device, old.byte_size()),
                                  MemoryOf(step_->device));
      stream().Copy(old, copy);
      journal().Replace(variable, std::move(copy));
    }
  }

  /// `action` in a context of its own, where it writes variables in place and nothing stops it.
  std::function<void()> Standalone(Action action) const {
    return [frame = frame_, step = step_, state = state_, action = std::move(action)] {
      const auto start = std::chrono::steady_clock::now();
      Context context(*frame, *step, *state, true);
      context.is_writing_ = true;
      context.watch_ = &Watch::Never();
      Within([&] { return Describe(*step->node); }, [&] { action(context); });
      state->time_writing = std::chrono::steady_clock::now() - start;
    };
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
    frame_->threads_->ParallelFor(count, task, *watch_);
  }

  Frame* frame_;
  const Step* step_;
  StepState* state_;
  const Watch* watch_;
  bool alone_;
  bool is_writing_ = false;
};

}  // namespace sporadic
