#include <sporadic/graph.h>
#include <sporadic/internal/seeded_hash.h>

#include <algorithm>
#include <functional>
#include <random>

namespace sporadic {

const SeededHash::Secret& SeededHash::TheSecret() {
  static const Secret secret = [] {
    std::random_device entropy;
    Secret drawn;
    std::ranges::generate(drawn, std::ref(entropy));
    return drawn;
  }();
  return secret;
}

size_t detail::NameHash::operator()(std::string_view name) const { return SeededHash()(name); }

}  // namespace sporadic
