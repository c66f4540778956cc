#include "workspace.h"

namespace sporadic {

std::shared_ptr<void> Workspace::SharedPool::Allocate(int64_t bytes) const {
  const std::scoped_lock lock(workspace_->pools_mutex_);
  return (workspace_->pool(Plan::kHost).*method_)(bytes);
}

Workspace::Workspace(const Plan& plan) : plan_(&plan) {
  for (size_t i = 0; i < plan.devices.size(); ++i) {
    std::unique_ptr<Stream> stream = plan.devices[i]->NewStream();
    BufferPool pool(plan.budgets[i], *stream);
    devices_.push_back({std::move(stream), std::move(pool)});
  }
}

void Workspace::StartRun(const BufferPool::MakeRoom& make_room) {
  for (DeviceState& device : devices_) device.pool.StartRun(make_room);
}

void Workspace::SetCareful(bool is_careful) {
  is_careful_ = is_careful;
  for (const DeviceState& device : devices_) device.stream->SetCareful(is_careful);
}

void Workspace::Synchronize() const {
  try {
    for (const DeviceState& device : devices_) device.stream->Synchronize();
  } catch (...) {
    Settle();  // Another device's work would otherwise be left for the next attempt.
    throw;
  }
}

void Workspace::Settle() const noexcept {
  for (const DeviceState& device : devices_) {
    try {
      device.stream->Synchronize();
    } catch (...) {  // NOLINT(*-empty-catch): the run has its own error.
    }
  }
}

void Workspace::EndRun() {
  constexpr uint64_t kRunsBetweenTrims = 64;
  for (DeviceState& device : devices_) {
    device.stream->EndRun();
    device.pool.EndRun();
  }
  if (++runs_ % kRunsBetweenTrims != 0) return;
  for (DeviceState& device : devices_) device.pool.Trim();
}

}  // namespace sporadic
