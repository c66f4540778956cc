#include "queue.h"

#include <sporadic/internal/node.h>
#include <sporadic/internal/refusals.h>

#include <utility>

namespace sporadic::gpu {
namespace {

class GpuMemory final : public Memory {
 public:
  std::shared_ptr<void> Allocate(int64_t bytes) const override { return backend::Allocate(bytes); }
};

class GpuDevice final : public Device {
 public:
  GpuDevice() { backend::Open(); }
  const Memory& memory() const override { return TheMemory(); }
  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<Queue>(); }
};

const DeviceRegistration kDevice(backend::kName, [] { return std::make_unique<GpuDevice>(); });

}  // namespace

const Memory& TheMemory() {
  static const Memory* const memory =
      new GpuMemory;  // Never destroyed: tensors may outlive `main`.
  return *memory;
}

Queue::Queue()
    : record_(backend::Allocate(sizeof(FaultRecord))),
      handle_(backend::NewStream(), backend::DeleteStream) {
  ClearRecord();
}

void Queue::ClearRecord() {
  static constexpr FaultRecord kClear;
  backend::Copy(handle(), record(), &kClear, sizeof(kClear));
}

void Queue::Copy(const Tensor& from, Tensor& to) {
  if (from.size() > 0) backend::Copy(handle(), to.mutable_data(), from.data(), from.byte_size());
}

void Queue::Synchronize() {
  FaultRecord found;
  if (!checks_.empty()) backend::Copy(handle(), &found, record(), sizeof(found));
  backend::Wait(handle());
  if (found.first_bad != FaultRecord::kNone) ClearRecord();
  // Only now, so that the record is read again if any of that has failed.
  const std::vector<Check> checks = std::exchange(checks_, {});
  if (found.check == 0) return;
  const Check& failed = checks.at(found.check - 1);
  throw DeferredError(Describe(*failed.node) + ": " +
                      FillIn(failed.message, std::span(found.numbers, found.count)));
}

std::vector<int64_t> Queue::Read(const int64_t* numbers, int64_t count) {
  std::vector<int64_t> values(count);
  backend::Copy(handle(), values.data(), numbers, count * SizeOf(DType::kInt64));
  Synchronize();
  return values;
}

int Queue::Expect(const CNode& node, std::string message) {
  checks_.push_back({&node, std::move(message)});
  return static_cast<int>(checks_.size());
}

}  // namespace sporadic::gpu
