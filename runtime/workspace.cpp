#include "workspace.h"

namespace sporadic {

std::shared_ptr<void> Workspace::SharedPool::Allocate(int64_t bytes) const {
  const std::scoped_lock lock(workspace_->pools_mutex_);
  return (workspace_->pool(Plan::kHost).*method_)(bytes);
}

Workspace::Workspace(const Plan& plan) : plan_(&plan) {
  for (size_t i = 0; i < plan.devices.size(); ++i) {
    devices_.push_back({BufferPool(plan.budgets[i]), plan.devices[i]->NewStream()});
  }
}

void Workspace::StartRun(const BufferPool::MakeRoom& make_room) {
  for (DeviceState& device : devices_) device.pool.StartRun(make_room);
}

void Workspace::Synchronize() const {
  for (const DeviceState& device : devices_) device.stream->Synchronize();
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
  for (DeviceState& device : devices_) device.pool.EndRun();
  if (++runs_ % kRunsBetweenTrims != 0) return;
  for (DeviceState& device : devices_) device.pool.Trim();
}

}  // namespace sporadic
