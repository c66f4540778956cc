#include "tensor_name.h"

#include <filesystem>

#include "file.h"

namespace sporadic {
namespace {

bool TakePrefix(std::string& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, prefix.size());
  return true;
}

}  // namespace

TensorName ParseTensorName(const std::string& text,
                           const std::function<bool(const std::string&)>& exists) {
  TensorName name{text};
  if (text.find(':') == std::string::npos || exists(text)) return name;
  name.is_edges = TakePrefix(name.file, "edges:");
  if (TakePrefix(name.file, "header:")) {
    name.has_header = true;
  } else if (TakePrefix(name.file, "noheader:")) {
    name.has_header = false;
  }
  if (exists(name.file)) return name;

  // An array's name may have colons too, as TensorFlow's "dense/kernel:0" has.
  const std::string whole = name.file;
  constexpr size_t kLongestPath = 4096;
  for (size_t colon = whole.find(':'); colon < kLongestPath; colon = whole.find(':', colon + 1)) {
    const std::string file = whole.substr(0, colon);
    if (!HasExtension(file, ".npz") && !HasExtension(file, ".safetensors")) continue;
    name.file = file;
    name.array = whole.substr(colon + 1);
    if (exists(file)) break;
  }
  return name;
}

TensorName ParseTensorName(const std::string& path) {
  return ParseTensorName(path, [](const std::string& file) {
    std::error_code ignored;
    return std::filesystem::exists(file, ignored);
  });
}

}  // namespace sporadic
