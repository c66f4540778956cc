#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

namespace sporadic {

/// Who may use a file: its owner, group, mode and access control list.
class Permissions {
 public:
  /// Empty if nothing is at `path`. Refuses what a save must not replace, such as a folder.
  static std::optional<Permissions> Of(const std::filesystem::path& path);

  /// Becomes `other`, if that denies something that this allows, less what this denies.
  void Narrow(const std::optional<Permissions>& other);

  /// Gives them to a new file that only its owner can open. What this process may not give, it
  /// narrows.
  void GiveTo(int descriptor) const;

 private:
  struct stat status_ = {};
  std::string access_list_;
};

}  // namespace sporadic
