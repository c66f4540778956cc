#pragma once

namespace sporadic {

/// What is written. Every release reads all the versions before it.
inline constexpr int kGraphVersion = 1;

}  // namespace sporadic
