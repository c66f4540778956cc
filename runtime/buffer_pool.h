#pragma once

#include <sporadic/device.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "budget.h"

namespace sporadic {

/// Recycles blocks of one memory, so that a steady-state run allocates nothing and touches no fresh
/// page. One thread at a time uses the pool. A block comes back when its last user lets go, on any
/// thread, and may outlive the pool.
class BufferPool {
 public:
  /// Adds `bytes` to a budget that lacks the room, for a run that holds `lent`: once the session's
  /// other pools have spared them, or no other run is under way. Or else it throws.
  using MakeRoom = std::function<void(const Budget& budget, int64_t bytes, int64_t lent)>;

  /// Its blocks are for the work of `stream`, which outlives it.
  BufferPool(std::shared_ptr<const Budget> budget, Stream& stream);
  BufferPool(BufferPool&&) noexcept;
  ~BufferPool();

  const Memory& memory() const { return budget_->memory(); }
  /// `make_room` lasts until the run ends.
  void StartRun(const MakeRoom& make_room);
  std::shared_ptr<void> Take(int64_t bytes);
  /// A block that a kernel keeps for later runs.
  std::shared_ptr<void> Keep(int64_t bytes);
  /// Refuses what `Take` would, but keeps no block.
  void ExpectRoom(int64_t bytes);
  /// What is still out, such as results, no longer counts against the limit.
  void EndRun();
  /// Frees the blocks that nothing has needed since the previous call.
  void Trim();

 private:
  struct Block;
  class Returns;
  template <class T>
  struct Lender;

  /// The idle blocks of one size class, the latest to come back first.
  struct Shelf {
    Block* first = nullptr;
    size_t count = 0;
    size_t untouched = 0;  // The lowest count since the last trim.
  };

  void ShelveReturns();
  void SortShelves();
  void ExpectWithinLimit(int64_t bytes);
  void Charge(int64_t capacity);
  void FreeUntilRoomFor(int64_t bytes);
  Block* NewBlock(int64_t bytes);
  std::shared_ptr<void> Allocate(int64_t bytes) const;
  std::shared_ptr<void> AllocateAlone(int64_t bytes);

  std::shared_ptr<const Budget> budget_;
  Stream* stream_;
  bool is_on_host_;
  const MakeRoom* make_room_ = nullptr;
  int64_t lent_ = 0;  // In this run, as asked for.
  int64_t lent_capacity_ = 0;
  std::vector<Shelf> shelves_;
  std::shared_ptr<Returns> returns_;
};

}  // namespace sporadic
