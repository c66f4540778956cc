#pragma once

#include <sporadic/memory.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace sporadic {

/// Recycles blocks of one memory, so that a steady-state run allocates nothing and touches no fresh
/// page. One thread at a time uses the pool. A block comes back when its last user lets go, on any
/// thread, and may outlive the pool.
class BufferPool {
 public:
  /// `limit` bounds the bytes that one run has taken and not given back.
  BufferPool(const Memory& memory, int64_t limit);
  BufferPool(BufferPool&&) noexcept;
  ~BufferPool();

  const Memory& memory() const { return *memory_; }
  std::shared_ptr<void> Take(int64_t bytes);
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
  void ExpectWithinLimit(int64_t bytes);
  std::shared_ptr<void> AllocateAlone(int64_t bytes);

  const Memory* memory_;
  int64_t limit_;
  int64_t lent_ = 0;  // In this run.
  uint64_t run_ = 0;
  std::vector<Shelf> shelves_;
  std::shared_ptr<Returns> returns_;
};

}  // namespace sporadic
