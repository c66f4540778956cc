#pragma once

#include <sporadic/memory.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace sporadic {

/// Counts what a session holds of one memory: the buffers of all its runs, idle ones, and what its
/// kernels keep. Any thread may use it.
class Budget final : public Memory {
 public:
  Budget(const Memory& memory, int64_t limit) : memory_(&memory), limit_(limit) {}

  const Memory& memory() const { return *memory_; }
  int64_t limit() const { return limit_; }
  /// Beside what is held or claimed.
  bool HasRoom(int64_t bytes) const { return bytes <= limit_ - held_ - claimed_; }

  void Add(int64_t bytes) const {
    if (limit_ != INT64_MAX && bytes != 0) held_ += bytes;  // Else runs would contend for nothing.
  }
  /// Only if that stays within the limit, for a run that holds `lent`.
  bool TryAdd(int64_t bytes, int64_t lent) const {
    return TryAddWithin(bytes, limit_ - (lent + bytes > small_run_ ? claimed_.load() : 0));
  }
  /// Refuses `bytes` that a run which holds `lent` could not have, even if it were the only one.
  void ExpectRoom(int64_t bytes, int64_t lent) const;

  /// Blocks for a kernel to keep, which this must outlive. The first refuses what passes the limit.
  /// The second is for a run, which has made room.
  std::shared_ptr<void> Allocate(int64_t bytes) const override;
  std::shared_ptr<void> Keep(int64_t bytes) const;

  /// The bytes that a run which holds `lent` waits for; one run at a time has a claim. Others leave
  /// that room, unless they are so small that they will fit beside it.
  class Claim {
   public:
    Claim(const Budget& budget, int64_t bytes, int64_t lent);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { budget_->claimed_ = 0; }

    bool TryAdd() const { return budget_->TryAddWithin(budget_->claimed_, budget_->limit_); }

   private:
    const Budget* budget_;
  };

 private:
  bool TryAddWithin(int64_t bytes, int64_t most) const;

  const Memory* memory_;
  int64_t limit_;
  mutable std::atomic<int64_t> held_ = 0;
  mutable std::atomic<int64_t> kept_ = 0;
  mutable std::atomic<int64_t> claimed_ = 0;
  mutable std::atomic<int64_t> small_run_ = 0;
};

}  // namespace sporadic
