#pragma once

#include <list>
#include <mutex>

#include "backend.h"

namespace sporadic::gpu {

/// In device memory: what a check has found.
struct FaultRecord {
  static constexpr int kMostNumbers = 64;

  int64_t first_bad = kNoFault;
  int* alarm = nullptr;  ///< In pinned memory, so that the host learns of a fault without a copy.
  // Only a careful run sets the rest.
  int64_t check = kNoFault;
  int64_t count = 0;
  int64_t numbers[kMostNumbers] = {};  ///< For the message.
};

/// What a queue needs from the driver. It is slow to get, so a card keeps it for the next queue.
struct Lane {
  static constexpr int64_t kParcelBytes = int64_t{1} << 20;
  static constexpr int64_t kStagingBytes = int64_t{4} << 20;

  backend::Handle stream = nullptr;
  // Pinned.
  int* alarm = nullptr;
  std::byte* parcel = nullptr;   ///< Small uploads, which go in one copy.
  std::byte* staging = nullptr;  ///< Other copies, on their way in either direction.
  // On the device.
  std::shared_ptr<void> record;
  std::shared_ptr<void> parcel_there;
  // These two from the first dense product on.
  backend::Handle products = nullptr;
  std::shared_ptr<void> product_workspace;
};

/// Makes a card the calling thread's current one, while it lives.
class OnCard {
 public:
  explicit OnCard(int number);
  OnCard(const OnCard&) = delete;
  OnCard& operator=(const OnCard&) = delete;
  ~OnCard();

 private:
  std::optional<int> before_;
};

/// One GPU, and its memory. It is never destroyed: tensors may outlive `main`.
class GpuCard final : public Device, public Memory {
 public:
  explicit GpuCard(int number);

  const Memory& memory() const override { return *this; }
  std::unique_ptr<Stream> NewStream() const override;
  const Device& Card(std::optional<int> number) const override;
  int number() const override { return number_; }

  std::shared_ptr<void> Allocate(int64_t bytes) const override;
  /// For work on `stream`. Let go of it only once that work is done.
  std::shared_ptr<void> Allocate(backend::Handle stream, int64_t bytes) const;

  /// A list of one, so that handing it back cannot fail.
  std::list<Lane> LendLane() const;
  void TakeBack(std::list<Lane>& lane) const noexcept;

 private:
  int number_;
  backend::Handle pool_;
  backend::Handle errands_;  // The stream on which blocks are freed.
  mutable std::mutex mutex_;
  mutable std::list<Lane> idle_;
};

/// Stands for the card's memory in a tensor that a kernel only passes around.
const Memory& TheMemory();

}  // namespace sporadic::gpu
