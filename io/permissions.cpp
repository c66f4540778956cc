#include "permissions.h"

#include <sporadic/internal/message.h>

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "file.h"

#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace sporadic {
namespace {

constexpr auto kSameOwner = static_cast<uid_t>(-1);

#ifdef __linux__
constexpr const char* kAccessList = "system.posix_acl_access";

std::string AccessListOf(const std::filesystem::path& path) {
  std::string list(std::max<ssize_t>(getxattr(path.c_str(), kAccessList, nullptr, 0), 0), 0);
  if (!list.empty()) getxattr(path.c_str(), kAccessList, list.data(), list.size());
  return list;
}

void SetAccessList(int descriptor, const std::string& list) {
  if (list.empty()) {
    fremovexattr(descriptor, kAccessList);
  } else {
    fsetxattr(descriptor, kAccessList, list.data(), list.size(), 0);
  }
}
#else
std::string AccessListOf(const std::filesystem::path& /*path*/) { return {}; }
void SetAccessList(int /*descriptor*/, const std::string& /*list*/) {}
#endif

}  // namespace

std::optional<Permissions> Permissions::Of(const std::filesystem::path& path) {
  Permissions found;
  if (stat(path.c_str(), &found.status_) != 0) {
    if (errno == ENOENT) return std::nullopt;
    FailWithErrno("write it");
  }
  if (!S_ISREG(found.status_.st_mode)) Fail("cannot write it: it is not a file");
  found.access_list_ = AccessListOf(path);
  return found;
}

void Permissions::Narrow(const std::optional<Permissions>& other) {
  if (!other) return;
  const mode_t common = status_.st_mode & other->status_.st_mode;
  if (common == status_.st_mode) return;
  *this = *other;
  status_.st_mode = common;
}

void Permissions::GiveTo(int descriptor) const {
  SetAccessList(descriptor, {});  // Drops what the folder passes on to each new file.
  const bool has_group = fchown(descriptor, status_.st_uid, status_.st_gid) == 0 ||
                         fchown(descriptor, kSameOwner, status_.st_gid) == 0;
  if (!access_list_.empty()) {
    // A list sets the mode too. Without it, the mode would admit those whom it keeps out.
    if (has_group) SetAccessList(descriptor, access_list_);
    return;
  }
  mode_t mode = status_.st_mode & ACCESSPERMS;
  if (!has_group) {
    const mode_t everyones = mode & (mode >> 3) & S_IRWXO;
    mode = (mode & S_IRWXU) | everyones << 3 | everyones;
  }
  fchmod(descriptor, mode);  // It fails on a file system that has no modes.
}

}  // namespace sporadic
