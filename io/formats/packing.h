#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "file.h"

// Text that is compressed, as a name that ends in .gz or .bz2 says.

namespace sporadic {

bool IsPacked(const std::filesystem::path& name);
/// What `source` holds, which is `source` itself unless its `name` is that of a packed file.
/// Unpacked bytes count towards the memory limit, and take no memory until they are known to fit.
std::unique_ptr<Source> Unpack(std::unique_ptr<Source> source, const std::filesystem::path& name);
void WriteGzip(const Sink& sink, std::string_view text);

}  // namespace sporadic
