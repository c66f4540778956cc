#include "journal.h"

#include <ranges>
#include <utility>

namespace sporadic {

void Journal::Start(std::span<Tensor> variables, bool are_shared) {
  are_shared_ = are_shared;
  variables_ = variables;
  is_disposable_.assign(variables.size(), false);
}

void Journal::Replace(size_t variable, Tensor value) {
  if (are_shared_) throw NeedsTurn();  // NOLINT(*-exception-baseclass)
  Tensor& place = variables_[variable];
  if (!IsDisposable(variable)) {
    on_failure_.emplace_back([&place, old = place]() mutable { place = std::move(old); });
  }
  place = std::move(value);
  is_disposable_[variable] = true;
}

void Journal::OnFailure(std::function<void()> undo, std::span<const size_t> variables) {
  on_failure_.push_back(std::move(undo));
  for (const size_t variable : variables) is_disposable_[variable] = false;
}

void Journal::Commit() {
  for (const auto& write : on_success_) write();
}

void Journal::RollBack() noexcept {
  for (const auto& undo : on_failure_ | std::views::reverse) {
    try {
      undo();
    } catch (...) {  // NOLINT(*-empty-catch): its device is lost, and the run has its own error.
    }
  }
}

void Journal::Clear() {
  on_success_.clear();
  on_failure_.clear();
}

}  // namespace sporadic
