#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

// Errors here give the cause alone; whoever knows what the file is for adds its name.

namespace sporadic {

/// The kind follows `errno`: a full disk is a limit, and a failing one is nobody's bad input.
[[noreturn]] void FailWithErrno(std::string_view action);

/// Owns what open(2) returned.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

/// Bytes that are read once, in order: a file, a member of an archive, or unpacked text.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  virtual int64_t size() const = 0;
  /// Fills `count` bytes at `to` with the next, or throws.
  virtual void Read(void* to, int64_t count) = 0;
  /// Passes over the next `count` bytes, which are there.
  virtual void Skip(int64_t count);
  /// The last `count` bytes, which are the next, where they are; or null if they must be read.
  virtual std::shared_ptr<void> MapRest(int64_t /*count*/) { return nullptr; }
  /// In place of any `Read`.
  virtual std::string ReadAll() = 0;
  /// Looks without reading. False if that cannot be done.
  virtual bool StartsWith(std::string_view /*start*/) const { return false; }
  /// Of a file on disk, and otherwise -1.
  virtual int descriptor() const { return -1; }
};

/// Null unless the bytes are aligned for a tensor, and within the file.
std::shared_ptr<void> MapAligned(int descriptor, int64_t offset, int64_t count);

/// Stays the same file if a save replaces `path`. Refuses a folder or a device; a pipe is welcome.
std::unique_ptr<Source> OpenFile(const std::filesystem::path& path);
std::unique_ptr<Source> OpenBytes(std::string bytes);

/// Takes the next bytes of a file, or throws.
using Sink = std::function<void(std::string_view bytes)>;

/// All of it, without a UTF-8 byte-order mark.
std::string ReadText(Source& source);
bool StartsWithByteOrderMark(std::string_view text);

/// In either letter case; `extension` is in lower case.
bool HasExtension(const std::filesystem::path& path, std::string_view extension);
/// The same name in its folder's real path. Unchanged if there is no such folder.
std::filesystem::path InRealFolder(const std::filesystem::path& path);
/// Where symbolic links lead, whether or not a file is there.
std::filesystem::path FollowLinks(const std::filesystem::path& path);

}  // namespace sporadic
