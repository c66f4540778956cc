#pragma once

#include <sporadic/kernel.h>

#include <cstdint>
#include <functional>

// All that differs between the devices "gpu" and "gpu-emulated": this, and each one's launch.h.
// Every function throws `Error` on failure, and works on the calling thread's current card.

namespace sporadic::gpu {

inline constexpr int64_t kNoFault = INT64_MAX;

namespace backend {

using Handle = void*;  ///< Of a stream, a pool, or the library for dense products.

extern const char* const kName;

/// Says what is missing, if there is none.
int CountCards();
int CurrentCard();
void SetCard(int number);
/// Refuses a card that cannot run this build's kernels. Gives a new pool of its memory.
Handle OpenCard();

/// Streams and pinned memory last as long as the process.
Handle NewStream();
std::byte* AllocatePinned(int64_t bytes);
/// These two take effect in the order of the stream.
void* Allocate(Handle pool, Handle stream, int64_t bytes);
void Free(Handle stream, void* block) noexcept;

/// Host memory must stay as it is until a `Wait`.
void Copy(Handle stream, void* to, const void* from, int64_t bytes);
void Wait(Handle stream);

/// What `work` queues on the stream that it is given, to be replayed. Null if that fails.
std::shared_ptr<void> Record(const std::function<void(Handle)>& work);
void Replay(Handle stream, const std::shared_ptr<void>& recording);

// Commands for `Queue::Add`. Those with `scratch` first say how many bytes that needs.

/// In place. A sum stops at the largest int64.
struct ExclusiveScan {
  int64_t ScratchBytes() const;
  void operator()(Handle stream) const;

  int64_t* lengths;
  int64_t count;
  std::span<char> scratch = {};
};

/// Stably, by the low `bits` of the keys as unsigned numbers; the other bits are zero.
struct SortPairs {
  int64_t ScratchBytes() const;
  void operator()(Handle stream) const;

  const int64_t* keys;
  int64_t* sorted_keys;
  const int64_t* values;
  int64_t* sorted_values;
  int64_t count;
  int64_t bits;
  std::span<char> scratch = {};
};

/// Says so, if the library for dense products is absent.
void LoadProducts();
/// For one stream at a time. It lasts as long as the process.
Handle NewProducts();
inline constexpr int64_t kProductWorkspace = int64_t{32} << 20;

/// `batch` products of row-major matrices of floats or doubles. No size is 0.
struct MultiplyMatrices {
  struct Factor {
    const void* data;
    int64_t stride;  ///< From one matrix to the next.
    bool is_transposed;
  };

  void operator()(Handle stream) const;

  Factor a;
  Factor b;
  void* product;
  DType dtype;
  int batch;
  int rows;
  int columns;
  int terms;
  Handle library = nullptr;
  void* workspace = nullptr;
};

}  // namespace backend
}  // namespace sporadic::gpu
