#include "file.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/pages.h>
#include <sporadic/memory.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "text.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

ErrorKind KindOfErrno(int code) {
  switch (code) {
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return ErrorKind::kLimit;
    case EIO:
    case ESTALE: return ErrorKind::kInternal;
    default: return ErrorKind::kBadInput;
  }
}

[[noreturn]] void FailAtEnd() { Fail("it is cut short"); }

class FileSource final : public Source {
 public:
  explicit FileSource(const fs::path& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file_.get() < 0 || fstat(file_.get(), &status_) != 0) FailWithErrno("open it");
    if (!S_ISREG(status_.st_mode) && !is_pipe()) Fail("it is not a file");
  }

  bool is_pipe() const { return S_ISFIFO(status_.st_mode); }
  int64_t size() const override { return status_.st_size; }
  int descriptor() const override { return file_.get(); }

  void Read(void* to, int64_t count) override {
    for (int64_t done = 0; done < count;) {
      const int64_t got = ReadSome(static_cast<char*>(to) + done, count - done);
      if (got == 0) FailAtEnd();
      done += got;
    }
  }

  void Skip(int64_t count) override {
    if (lseek(file_.get(), count, SEEK_CUR) < 0) FailWithErrno("read it");
  }

  std::shared_ptr<void> MapRest(int64_t count) override {
    return MapAligned(file_.get(), size() - count, count);
  }

  std::string ReadAll() override {
    std::string bytes;
    bytes.reserve(size());
    std::array<char, 1 << 14> block{};
    while (const int64_t got = ReadSome(block.data(), block.size())) {
      bytes.append(block.data(), got);
    }
    return bytes;
  }

  bool StartsWith(std::string_view start) const override {
    std::string found(start.size(), '\0');
    return pread(file_.get(), found.data(), found.size(), 0) == std::ssize(found) && found == start;
  }

 private:
  int64_t ReadSome(char* to, int64_t count) {
    const int64_t got = TEMP_FAILURE_RETRY(read(file_.get(), to, count));
    if (got < 0) FailWithErrno("read it");
    return got;
  }

  Descriptor file_;
  struct stat status_ = {};
};

class BytesSource final : public Source {
 public:
  explicit BytesSource(std::string bytes) : bytes_(std::move(bytes)) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void Read(void* to, int64_t count) override {
    if (count > size() - done_) FailAtEnd();
    bytes_.copy(static_cast<char*>(to), count, done_);
    done_ += count;
  }
  std::string ReadAll() override { return std::move(bytes_); }
  bool StartsWith(std::string_view start) const override { return bytes_.starts_with(start); }

 private:
  std::string bytes_;
  int64_t done_ = 0;
};

}  // namespace

std::shared_ptr<void> MapAligned(int descriptor, int64_t offset, int64_t count) {
  struct stat status = {};
  if (offset < 0 || offset % Memory::kAlignment != 0 || fstat(descriptor, &status) != 0 ||
      count > status.st_size - offset)
    return nullptr;
  std::shared_ptr<void> bytes = MapFile(descriptor, offset, count);
  if (!bytes) FailWithErrno("map it");
  return bytes;
}

void FailWithErrno(std::string_view action) {
  const int code = errno;
  Fail(KindOfErrno(code), "cannot {}: {}", action, std::generic_category().message(code));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void Source::Skip(int64_t count) {
  std::array<char, 1 << 14> block{};
  for (; count > 0; count -= std::ssize(block)) {
    Read(block.data(), std::min(count, std::ssize(block)));
  }
}

std::unique_ptr<Source> OpenFile(const fs::path& path) {
  auto file = std::make_unique<FileSource>(path);
  if (file->is_pipe()) return OpenBytes(file->ReadAll());  // Only then is its size known.
  return file;
}

std::unique_ptr<Source> OpenBytes(std::string bytes) {
  return std::make_unique<BytesSource>(std::move(bytes));
}

std::string ReadText(Source& source) {
  std::string text = source.ReadAll();
  if (text.starts_with(kUtf8Mark)) {
    text.erase(0, kUtf8Mark.size());
  } else if (StartsWithByteOrderMark(text)) {
    Fail("it is UTF-16 text; save it as UTF-8");
  }
  return text;
}

bool StartsWithByteOrderMark(std::string_view text) {
  return text.starts_with(kUtf8Mark) || text.starts_with("\xff\xfe") ||
         text.starts_with("\xfe\xff");
}

bool HasExtension(const fs::path& path, std::string_view extension) {
  return Lowercase(path.filename().string()).ends_with(extension);
}

fs::path InRealFolder(const fs::path& path) {
  std::error_code error;
  const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
  return error ? path : folder / path.filename();
}

fs::path FollowLinks(const fs::path& path) {
  constexpr int kMostLinks = 40;  // Linux's own limit: it refuses the rest of a loop.
  fs::path place = InRealFolder(path);
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(place, no_link);
    if (no_link) break;
    place = InRealFolder(place.parent_path() / target);
  }
  return place;
}

}  // namespace sporadic
