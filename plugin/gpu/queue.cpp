#include "queue.h"

#include <sporadic/internal/node.h>

#include <utility>

namespace sporadic::gpu {
namespace {

std::string FillIn(std::string message, const FaultRecord& record) {
  int used = 0;
  for (size_t at = message.find('{'); at != std::string::npos; at = message.find('{', at)) {
    if (message[at + 1] == '{') {
      message.erase(at++, 1);
      continue;
    }
    const bool is_unsigned = message[at + 1] == 'u';
    const int64_t number = used < record.count ? record.numbers[used] : 0;
    const std::string text =
        is_unsigned ? std::to_string(static_cast<uint64_t>(number)) : std::to_string(number);
    message.replace(at, is_unsigned ? 3 : 2, used++ < record.count ? text : "...");
  }
  return message;
}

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

std::string Verbatim(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' ? 2 : 1, letter);
  return escaped;
}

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
  throw DeferredError(Describe(*failed.node) + ": " + FillIn(failed.message, found));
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
