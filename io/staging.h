#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "file.h"
#include "permissions.h"

namespace sporadic {

/// The one way by which files are written: under temporary names, which `Commit` changes for their
/// own. So a reader, another saver and a power cut each find an old file or a whole new one.
class Staging {
 public:
  /// A file that replaces none gets these permissions, or those that the umask leaves.
  explicit Staging(std::optional<Permissions> of_new_files = {})
      : of_new_files_(std::move(of_new_files)) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// A symbolic link stays, and its target is replaced. Errors name `path`.
  void Add(const std::filesystem::path& path, const std::function<void(const Sink&)>& write);
  /// When it returns, the files and their names are on the disk.
  void Commit();

 private:
  struct Unsynced {
    std::filesystem::path path;
    Descriptor file;
  };
  void Sync();

  std::optional<Permissions> of_new_files_;
  std::map<std::filesystem::path, std::filesystem::path> temporary_by_destination_;
  std::vector<Unsynced> unsynced_;
};

}  // namespace sporadic
