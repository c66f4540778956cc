#include "staging.h"

#include <sporadic/internal/message.h>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <set>

namespace sporadic {
namespace {

namespace fs = std::filesystem;

/// Files that are synced together share the wait for the disk's journal. They stay open till then.
constexpr size_t kMostUnsynced = 32;

std::string TemporaryName() {
  std::random_device entropy;
  return fmt::format(".sporadic-{:08x}{:08x}.tmp", entropy(), entropy());
}

void WriteAll(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (written < 0) FailWithErrno("write it");
    bytes.remove_prefix(written);
  }
}

/// A rename is on the disk only once its folder is.
void SyncFolder(const fs::path& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() >= 0 && fsync(folder.get()) == 0) return;
  // Some folders may be written but not opened, and some file systems sync none.
  if (errno != EACCES && errno != EINVAL) FailWithErrno("sync it");
}

}  // namespace

Staging::~Staging() {
  for (const auto& [destination, temporary] : temporary_by_destination_) unlink(temporary.c_str());
}

void Staging::Add(const fs::path& path, const std::function<void(const Sink&)>& write) {
  if (unsynced_.size() == kMostUnsynced) Sync();
  Within(path.string(), [&] {
    std::optional<Permissions> permissions = Permissions::Of(path);
    if (!permissions) permissions = of_new_files_;
    const fs::path destination = FollowLinks(path);
    if (temporary_by_destination_.contains(destination)) Fail("it would be written twice");

    const fs::path temporary = destination.parent_path() / TemporaryName();
    Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         permissions ? S_IRUSR | S_IWUSR : DEFFILEMODE));
    if (file.get() < 0) FailWithErrno("write it");
    try {
      if (permissions) permissions->GiveTo(file.get());
      write([&](std::string_view bytes) { WriteAll(file, bytes); });
#ifdef __linux__
      sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // It only starts the writing.
#endif
      unsynced_.push_back({path, std::move(file)});
      temporary_by_destination_.emplace(destination, temporary);
    } catch (...) {
      unlink(temporary.c_str());
      throw;
    }
  });
}

void Staging::Sync() {
  for (const Unsynced& written : unsynced_) {
    Within(written.path.string(), [&] {
      if (fsync(written.file.get()) != 0) FailWithErrno("write it");
    });
  }
  unsynced_.clear();
}

void Staging::Commit() {
  Sync();
  std::set<fs::path> folders;
  for (const auto& file : temporary_by_destination_) {
    Within(file.first.string(), [&] {
      if (std::rename(file.second.c_str(), file.first.c_str()) != 0) FailWithErrno("write it");
    });
    folders.insert(file.first.parent_path());
  }
  temporary_by_destination_.clear();
  for (const fs::path& folder : folders) Within(folder.string(), [&] { SyncFolder(folder); });
}

}  // namespace sporadic
