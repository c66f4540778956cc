#pragma once

#include <sporadic/kernel.h>

#include <cstdint>

// All that differs between the devices "gpu" and "gpu-emulated": this, and each one's launch.h.
// Every function throws `Error` on failure.

namespace sporadic::gpu::backend {

using Handle = void*;  ///< Of a stream.

extern const char* const kName;

/// Says what is missing, if the device cannot be used.
void Open();

/// Letting go of a block waits until no queued work can use it.
std::shared_ptr<void> Allocate(int64_t bytes);

Handle NewStream();
void DeleteStream(Handle stream) noexcept;
void Copy(Handle stream, void* to, const void* from, int64_t bytes);
void Wait(Handle stream);

/// In place. A sum stops at the largest int64.
void ExclusiveScan(KernelContext& context, Handle stream, int64_t* lengths, int64_t count);
/// Stably, by the low `bits` of the keys as unsigned numbers; the other bits are zero.
void SortPairs(KernelContext& context, Handle stream, const int64_t* keys, int64_t* sorted_keys,
               const int64_t* values, int64_t* sorted_values, int64_t count, int bits);

}  // namespace sporadic::gpu::backend
