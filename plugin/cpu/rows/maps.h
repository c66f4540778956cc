#pragma once

#include <sporadic/ir.h>

#include <functional>

namespace sporadic::cpu {

/// Writes a result for each of `count` elements. Both are as steps see them.
using EntryMap = std::function<void(const void* in, void* out, int64_t count)>;

/// Whether the node is a hash, a search among boundaries or a lookup in a small vocabulary. These
/// take each element of their first input alone, and refuse none.
bool IsEntryMap(const CNode& node);
EntryMap MakeEntryMap(const CNode& node, const Memory& memory);

}  // namespace sporadic::cpu
