#pragma once

#include <sporadic/internal/node.h>

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "buffer_pool.h"
#include "plan.h"
#include "thread_pool.h"

namespace sporadic {

/// All that one run at a time changes: its tensors, buffers and streams, and inferred shapes.
class Frame {
 public:
  /// `variables` holds one tensor for each of `plan.variables`. All arguments outlive the frame.
  Frame(const Plan& plan, const ThreadPool& threads, std::span<Tensor> variables);

  const Tensor& operator[](Slot slot) const { return *tensors_[slot]; }
  /// `input` stays the caller's, until the run ends.
  void Bind(Slot slot, const Tensor& input) { tensors_[slot] = &input; }

  /// Infers the step's shapes and runs its kernel. Steps on the host may run side by side, and
  /// then none of them is `alone`.
  void Launch(size_t step, bool alone);
  /// Lets go of the tensors that no step but this one, which has run, needed.
  void Retire(const Step& step);
  /// Waits for the devices, and throws what they have refused.
  void Synchronize();
  /// Releases all tensors, and now and then the buffers that recent runs have not needed.
  void Clear();

 private:
  class Context;

  struct InferredOutput {
    const OutputDef* def;
    DType dtype;
    Shape shape;
  };

  struct StepState {
    /// The dims and `shape_like` values for which `outputs` was inferred; empty before that.
    std::vector<int64_t> signature;
    std::unique_ptr<Inference> inference;
    std::vector<InferredOutput> outputs;                // One for each of the step's output slots.
    std::vector<std::pair<Slot, Tensor>> known_values;  // The outputs that inference has given.
    std::vector<std::shared_ptr<void>> scratch;
  };

  struct DeviceState {
    BufferPool pool;
    std::unique_ptr<Stream> stream;
  };

  template <class Visit>
  void VisitSignature(const Step& step, const Visit& visit) const;
  bool HasSignature(const Step& step, const StepState& state) const;
  void Resize(const Step& step, StepState& state) const;
  /// Slots that no step has made are unaffected.
  void Release(Slot slot) {
    if (made_[slot].defined()) made_[slot] = {};
  }

  const Plan* plan_;
  const ThreadPool* threads_;
  std::span<Tensor> variables_;
  std::vector<DeviceState> devices_;
  std::mutex pools_mutex_;  // Only steps that run side by side need it.
  std::vector<StepState> steps_;
  std::vector<int> uses_;               // By slot: the readers that have yet to retire.
  std::vector<Tensor> made_;            // By slot.
  std::vector<const Tensor*> tensors_;  // By slot: in `made_`, or a constant, variable or input.
  uint64_t runs_ = 0;
};

}  // namespace sporadic
