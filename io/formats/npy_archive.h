#pragma once

#include <sporadic/sparse.h>

#include <filesystem>

// A ZIP file of .npy members, as numpy.savez writes it. Names come without their ".npy".

namespace sporadic {

TensorMap ReadNpyArchive(const std::filesystem::path& path);
/// All `members` are dense. They are stored, not compressed: deflate would take most of the time.
void WriteNpyArchive(const std::filesystem::path& path, const TensorMap& members);

}  // namespace sporadic
