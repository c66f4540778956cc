#include "tensor_store.h"

#include <sporadic/internal/message.h>

#include "text.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

bool StaysInside(const fs::path& folder, const std::string& relative) {
  if (fs::path(relative).is_absolute() || relative.find('\0') != std::string::npos) return false;
  std::error_code unreachable;
  const fs::path file = fs::canonical(folder / relative, unreachable);
  // What cannot be reached cannot be opened, and that refusal says why.
  const fs::path inside = unreachable ? fs::path(relative).lexically_normal()
                                      : file.lexically_relative(fs::canonical(folder));
  return !inside.empty() && *inside.begin() != "..";
}

/// In the first folder that has it, or else in the last that may. Empty if it leads out of all.
fs::path PathInFolders(const std::vector<fs::path>& folders, const std::string& relative) {
  fs::path path;
  for (const fs::path& folder : folders) {
    if (!StaysInside(folder, relative)) continue;
    path = folder / relative;
    if (std::error_code ignored; fs::exists(path, ignored)) break;
  }
  return path;
}

}  // namespace

TensorStore StoreOfFolders(std::vector<fs::path> folders) {
  return [folders = std::move(folders)](const std::string& reference) -> StoredFile {
    const TensorName name = ParseTensorName(reference, [&](const std::string& relative) {
      std::error_code ignored;
      return fs::exists(PathInFolders(folders, relative), ignored);
    });
    const fs::path path = PathInFolders(folders, name.file);
    if (path.empty()) {
      Fail("the path {} must be relative, and stay inside the graph's folder", Quote(name.file));
    }
    return {name, Escaped(path.string()), [path] { return OpenFile(path); }};
  };
}

TensorStore StoreOfArchive(const ZipReader& archive) {
  return [&archive](const std::string& reference) -> StoredFile {
    const TensorName name = ParseTensorName(reference, [&](const std::string& relative) {
      return archive.Has(fs::path(relative).lexically_normal());
    });
    const std::string member = fs::path(name.file).lexically_normal();
    return {name, "member " + Quote(member), [&archive, member] { return archive.Open(member); }};
  };
}

}  // namespace sporadic
