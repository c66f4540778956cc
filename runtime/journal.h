#pragma once

#include <sporadic/tensor.h>

#include <functional>
#include <span>
#include <vector>

namespace sporadic {

/// Makes a run's changes to the state all or none. Each is either put off until the run has
/// succeeded, or made at once with a note of how to undo it.
class Journal {
 public:
  /// What a run throws instead of changing variables that are shared. No handler for errors takes
  /// it.
  struct NeedsTurn {};

  void Start(std::span<Tensor> variables, bool are_shared);

  std::span<Tensor> variables() const { return variables_; }
  bool has_writes() const { return !on_success_.empty(); }
  /// Whether the variable's tensor was made by this run, and undoing would not look at it.
  bool IsDisposable(size_t variable) const { return is_disposable_[variable]; }

  void Replace(size_t variable, Tensor value);
  void OnSuccess(std::function<void()> write) { on_success_.push_back(std::move(write)); }
  /// `undo` writes to the tensors that these variables have now.
  void OnFailure(std::function<void()> undo, std::span<const size_t> variables);

  void Commit();
  void RollBack() noexcept;
  /// Lets go of the old values.
  void Clear();

 private:
  std::span<Tensor> variables_;
  bool are_shared_ = false;
  std::vector<bool> is_disposable_;
  std::vector<std::function<void()>> on_success_;
  std::vector<std::function<void()>> on_failure_;
};

}  // namespace sporadic
