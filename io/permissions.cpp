#include "permissions.h"

#include <sporadic/internal/message.h>

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "file.h"

namespace sporadic {
namespace {

constexpr const char* kAccessList = "system.posix_acl_access";
constexpr auto kSameOwner = static_cast<uid_t>(-1);

}  // namespace

std::optional<Permissions> Permissions::Of(const std::filesystem::path& path) {
  Permissions found;
  if (stat(path.c_str(), &found.status_) != 0) {
    if (errno == ENOENT) return std::nullopt;
    FailWithErrno("write it");
  }
  if (!S_ISREG(found.status_.st_mode)) Fail("cannot write it: it is not a file");
  std::string& list = found.access_list_;
  list.resize(std::max<ssize_t>(getxattr(path.c_str(), kAccessList, nullptr, 0), 0));
  if (!list.empty()) getxattr(path.c_str(), kAccessList, list.data(), list.size());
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
  fremovexattr(descriptor, kAccessList);  // What the folder passes on to each new file.
  const bool has_group = fchown(descriptor, status_.st_uid, status_.st_gid) == 0 ||
                         fchown(descriptor, kSameOwner, status_.st_gid) == 0;
  if (!access_list_.empty()) {
    // A list sets the mode too. Without it, the mode would admit those whom it keeps out.
    if (has_group) fsetxattr(descriptor, kAccessList, access_list_.data(), access_list_.size(), 0);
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
