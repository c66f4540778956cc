#pragma once

#include <sporadic/memory.h>

#include <cstdint>
#include <memory>

namespace sporadic {

/// Recycles blocks of one memory, so that a steady-state run touches no fresh page. A block comes
/// back when its last user lets go, on any thread, and may outlive the pool.
class BufferPool {
 public:
  explicit BufferPool(const Memory& memory);

  const Memory& memory() const { return *memory_; }
  /// Thread-safe.
  std::shared_ptr<void> Take(int64_t bytes);
  /// Frees the blocks that nothing has needed since the previous call.
  void Trim();

 private:
  struct Shelves;
  const Memory* memory_;
  std::shared_ptr<Shelves> shelves_;
};

}  // namespace sporadic
