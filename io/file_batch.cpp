#include <sporadic/internal/message.h>
#include <sporadic/io.h>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "file.h"
#include "formats/formats.h"
#include "state_file.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

/// An empty file that nobody else has, in the folder where it will be renamed.
class TemporaryFile {
 public:
  explicit TemporaryFile(const fs::path& folder) {
    std::random_device entropy;
    path_ = folder / fmt::format(".sporadic-{:08x}{:08x}.tmp", entropy(), entropy());
    close(Open(O_CREAT | O_EXCL));
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (!is_kept_) unlink(path_.c_str());
  }

  const fs::path& path() const { return path_; }
  /// Otherwise a power cut could leave the new name on a file whose data never reached the disk.
  void Flush() const {
    const int descriptor = Open(0);  // Anew, because libzip replaces the file that it is given.
    const bool is_flushed = fsync(descriptor) == 0;
    close(descriptor);
    if (!is_flushed) FailWithErrno("write it");
  }
  void Keep() { is_kept_ = true; }

 private:
  int Open(int flags) const {
    const int descriptor = open(path_.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
    if (descriptor < 0) FailWithErrno("write it");
    return descriptor;
  }

  fs::path path_;
  bool is_kept_ = false;
};

}  // namespace

FileBatch::~FileBatch() {
  for (const Staged& file : staged_) unlink(file.temporary.c_str());
}

void FileBatch::Add(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  Within(path.string(), [&] {
    // A symbolic link stays, and its target is replaced.
    const fs::path destination = fs::weakly_canonical(fs::absolute(path));
    const fs::file_status old = fs::status(destination);
    if (fs::exists(old) && !fs::is_regular_file(old)) Fail("cannot write it: it is not a file");
    if (std::ranges::count(staged_, destination, &Staged::destination) > 0) {
      Fail("it would be written twice");
    }
    TemporaryFile temporary(destination.parent_path());
    write(temporary.path());
    temporary.Flush();
    if (fs::exists(old)) fs::permissions(temporary.path(), old.permissions());
    staged_.push_back({temporary.path(), destination});
    temporary.Keep();
  });
}

void FileBatch::AddTensor(const fs::path& path, const AnyTensor& tensor) {
  Add(path, [&](const fs::path& temporary) {
    ExpectOnHost(tensor);
    FormatOf(path).write(temporary, tensor);
  });
}

void FileBatch::AddState(const fs::path& path, const TensorMap& state) {
  Add(path, [&](const fs::path& temporary) { WriteStateArchive(temporary, state); });
}

void FileBatch::AddText(const fs::path& path, std::string_view text) {
  Add(path, [&](const fs::path& temporary) { WriteBytes(temporary, {text}); });
}

void FileBatch::Commit() {
  for (const Staged& file : staged_) {
    Within(file.destination.string(), [&] { fs::rename(file.temporary, file.destination); });
  }
  staged_.clear();
}

}  // namespace sporadic
