#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sporadic {

/// The position among a file's `arrays` of the `chosen` one, or of the only one.
size_t ChooseArray(const std::vector<std::string>& arrays,
                   const std::optional<std::string>& chosen);

}  // namespace sporadic
