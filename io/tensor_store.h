#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "file.h"
#include "formats/zip_reader.h"
#include "tensor_name.h"

// Where the tensor files of a graph are: in folders, or in its .sporadic archive.

namespace sporadic {

struct StoredFile {
  TensorName name;
  std::string place;  ///< What a message calls it.
  std::function<std::unique_ptr<Source>()> open;
};

/// Finds the file that a graph refers to by this name, whose path is relative.
using TensorStore = std::function<StoredFile(const std::string& reference)>;

/// Takes each file from the first of the folders that has it. No path may lead out of its folder.
TensorStore StoreOfFolders(std::vector<std::filesystem::path> folders);
/// `archive` must outlive it.
TensorStore StoreOfArchive(const ZipReader& archive);

}  // namespace sporadic
