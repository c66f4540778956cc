#pragma once

#include <sporadic/kernel.h>

#include <cstdint>
#include <span>

namespace sporadic::cpu {

struct KeyedValues {
  std::span<int64_t> keys;
  std::span<int64_t> values;
};

/// Sorts by key, stably; keys are in [0, key_limit). Overwrites `pairs`, and returns either them or
/// scratch memory.
KeyedValues SortByKey(KernelContext& context, KeyedValues pairs, int64_t key_limit);

}  // namespace sporadic::cpu
