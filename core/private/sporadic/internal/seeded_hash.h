#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace sporadic {

/// XXH3 under a secret that each process draws anew, so that nobody can choose keys that collide.
/// No result may depend on its values.
class SeededHash {
 public:
  using is_avalanching = void;  // NOLINT(*-identifier-naming): spares Boost a mixing of its own.

  size_t operator()(std::string_view key) const { return Of(key.data(), key.size()); }
  size_t operator()(uint64_t key) const { return Of(&key, sizeof(key)); }

 private:
  using Secret = std::array<uint32_t, XXH_SECRET_DEFAULT_SIZE / sizeof(uint32_t)>;
  static const Secret& TheSecret();

  size_t Of(const void* bytes, size_t count) const {
    return XXH3_64bits_withSecret(bytes, count, secret_, sizeof(Secret));
  }

  const Secret* secret_ = &TheSecret();
};

}  // namespace sporadic
