#pragma once

#include <sporadic/sparse.h>

#include <string>
#include <string_view>

namespace sporadic::cli {

/// For each tensor its type, its range and mean, and its top left corner.
std::string Summary(const TensorMap& tensors);

/// `text` with whatever would disturb a terminal escaped.
std::string Printable(std::string_view text);

}  // namespace sporadic::cli
