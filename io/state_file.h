#pragma once

#include <sporadic/sparse.h>

#include <filesystem>

namespace sporadic {

/// Writes straight to `path`. See docs/files.md for the format.
void WriteStateArchive(const std::filesystem::path& path, const TensorMap& state);

}  // namespace sporadic
