#pragma once

#include <sporadic/internal/node.h>

#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "journal.h"
#include "plan.h"
#include "selection.h"
#include "thread_pool.h"
#include "workspace.h"

namespace sporadic {

class Scheduler;

/// What one run works with. It all lasts until the run ends.
struct Request {
  std::span<const Tensor> inputs = {};  ///< One for each of `Plan::inputs`.
  std::span<Tensor> variables = {};     ///< One for each of `Plan::variables`.
  const Watch* watch = &Watch::Never();
  Profile* profile = nullptr;
  bool shares_variables = false;         ///< With other runs; see `Journal::NeedsTurn`.
  const Selection* selection = nullptr;  ///< Null for all outputs.
};

/// The tensors and inferred shapes of one run at a time, of a graph or of a body.
class Frame {
 public:
  /// The arguments outlive the frame.
  Frame(const Plan& plan, const ThreadPool& threads, Workspace& workspace);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  void Start(const Request& request);

  const Tensor& operator[](Slot slot) const { return *tensors_[slot]; }

  /// Infers the step's shapes and runs its kernel. Steps on the host may run side by side, and
  /// then none of them is `alone`.
  void Launch(size_t step, bool alone);
  /// Lets go of the tensors that no step but this one, which has run, needed.
  void Retire(size_t step);
  /// One of these ends a run. The first makes the updates that were put off, and adds their time to
  /// a `profile` that is not null. The second undoes those that were made.
  void Commit(Profile* profile);
  void RollBack() noexcept;
  /// Releases all tensors.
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
    /// Whether an update needs the inputs and the scratch memory until the run ends.
    bool is_pending = false;
    std::chrono::nanoseconds time_writing{};
    std::vector<std::unique_ptr<Scheduler>> bodies;  // Like `Step::bodies`, once they have run.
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
  Workspace* workspace_;
  const Watch* watch_ = nullptr;
  Journal journal_;
  std::vector<StepState> steps_;
  std::vector<int> uses_;               // By slot: the readers that have yet to retire.
  std::vector<Tensor> made_;            // By slot.
  std::vector<const Tensor*> tensors_;  // By slot: in `made_`, or a constant, variable or input.
};

}  // namespace sporadic
