#pragma once

#include <functional>
#include <optional>
#include <string>

namespace sporadic {

/// What names a tensor: [edges:][header:|noheader:]FILE[:ARRAY].
struct TensorName {
  std::string file;
  std::optional<std::string> array = {};  ///< One of several in the file.
  bool is_edges = false;
  std::optional<bool> has_header = {};  ///< If left out, the first line must show it.
};

/// A colon is an ordinary letter in the name of a file that `exists`.
TensorName ParseTensorName(const std::string& text,
                           const std::function<bool(const std::string&)>& exists);
/// The same for a path of the file system.
TensorName ParseTensorName(const std::string& path);

}  // namespace sporadic
