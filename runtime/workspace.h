#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "buffer_pool.h"
#include "plan.h"

namespace sporadic {

/// The buffers and streams of one run at a time, which the frames of its bodies share.
class Workspace {
 public:
  explicit Workspace(const Plan& plan);

  /// The outermost one, which lists the devices.
  const Plan& plan() const { return *plan_; }
  /// By position in `Plan::devices`.
  BufferPool& pool(size_t device) { return devices_[device].pool; }
  Stream& stream(size_t device) const { return *devices_[device].stream; }
  /// Only steps that run side by side, and tasks, need it.
  std::mutex& pools_mutex() { return pools_mutex_; }
  const Memory& working_memory() const { return working_memory_; }
  const Memory& lasting_memory() const { return lasting_memory_; }

  void StartRun(const BufferPool::MakeRoom& make_room);
  /// See `Stream::SetCareful`.
  bool is_careful() const { return is_careful_; }
  void SetCareful(bool is_careful);
  /// Waits for the devices, and throws what they have refused.
  void Synchronize() const;
  /// The same, for a run that has an error of its own.
  void Settle() const noexcept;
  /// Does `work`, which ends by waiting, once earlier work is done. So what a device refuses
  /// meanwhile is that work's own error, and no longer a deferred one.
  template <class Work>
  auto AwaitAlone(const Work& work) const {
    Synchronize();
    try {
      return work();
    } catch (const DeferredError& error) {
      throw Error(error.what(), error.kind());
    }
  }
  /// Now and then it frees the buffers that recent runs have not needed.
  void EndRun();

 private:
  /// The host's pool, for any thread.
  class SharedPool final : public Memory {
   public:
    using Method = std::shared_ptr<void> (BufferPool::*)(int64_t);
    SharedPool(Workspace& workspace, Method method) : workspace_(&workspace), method_(method) {}
    std::shared_ptr<void> Allocate(int64_t bytes) const override;

   private:
    Workspace* workspace_;
    Method method_;
  };

  struct DeviceState {
    std::unique_ptr<Stream> stream;
    BufferPool pool;
  };

  const Plan* plan_;
  std::vector<DeviceState> devices_;
  std::mutex pools_mutex_;
  SharedPool working_memory_{*this, &BufferPool::Take};
  SharedPool lasting_memory_{*this, &BufferPool::Keep};
  uint64_t runs_ = 0;
  bool is_careful_ = false;
};

}  // namespace sporadic
