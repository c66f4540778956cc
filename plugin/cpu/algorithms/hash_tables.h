#pragma once

#include <sporadic/internal/seeded_hash.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "algorithms/counted.h"

// Tables of integers or of string views. Each is made from an expected size and a memory. Their
// order differs between processes, so nothing iterates over one.

namespace sporadic::cpu {

template <class Key>
using KeySet = boost::unordered_flat_set<Key, SeededHash, std::equal_to<>, Counted<Key>>;

template <class Key>
using KeyPositions = boost::unordered_flat_map<Key, int64_t, SeededHash, std::equal_to<>,
                                               Counted<std::pair<const Key, int64_t>>>;

}  // namespace sporadic::cpu
