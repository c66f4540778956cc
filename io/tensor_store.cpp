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

}  // namespace

TensorStore StoreOfFolders(std::vector<fs::path> folders) {
  return [folders = std::move(folders)](const std::string& relative) -> StoredFile {
    fs::path path;
    for (const fs::path& folder : folders) {
      if (!StaysInside(folder, relative)) continue;
      path = folder / relative;
      if (std::error_code ignored; fs::exists(path, ignored)) break;
    }
    if (path.empty()) {
      Fail("the path {} must be relative, and stay inside the graph's folder", Quote(relative));
    }
    return {Escaped(path.string()), [path] { return OpenFile(path); }};
  };
}

TensorStore StoreOfArchive(const ZipReader& archive) {
  return [&archive](const std::string& relative) -> StoredFile {
    const std::string name = fs::path(relative).lexically_normal();
    return {"member " + Quote(name), [&archive, name] { return archive.Open(name); }};
  };
}

}  // namespace sporadic
