#pragma once

#include <sporadic/kernel.h>

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <memory>

namespace sporadic {

inline bool AreConstant(const CNode& node, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(
      inputs, [&](size_t input) { return node.inputs[input][0].abstract().value.defined(); });
}

/// What a kernel derives from constant inputs, in the first launch that accepts them.
template <class T>
class Prepared {
 public:
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  ~Prepared() { delete value_.load(); }

  /// First runs that overlap each call `make`. Waiting at a lock could not be cancelled.
  template <class Make>
  const T& Get(const Make& make) const {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace sporadic
