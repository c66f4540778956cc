#include "formats/zip_reader.h"

#include <sporadic/internal/message.h>
#include <sporadic/memory.h>

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace sporadic {
namespace {

/// Fails if the fault is the machine's, and not the archive's.
void ExpectArchivesFault(const zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) Fail(ErrorKind::kLimit, "out of memory");
  if (zip_error_code_zip(error) != ZIP_ER_READ) return;
  errno = zip_error_code_system(error);
  FailWithErrno("read it");
}

[[noreturn]] void FailInMember(zip_error_t* error) {
  ExpectArchivesFault(error);
  Fail("the archive is damaged: {}", zip_error_strerror(error));
}

class MemberSource final : public Source {
 public:
  MemberSource(zip_t* archive, const zip_stat_t& stat, std::FILE* file)
      : file_(file),
        stat_(stat),
        left_(size()),
        member_(zip_fopen_index(archive, stat.index, 0), zip_fclose) {
    if (!member_) FailInMember(zip_get_error(archive));
  }

  int64_t size() const override { return static_cast<int64_t>(stat_.size); }

  void Read(void* to, int64_t count) override {
    constexpr int64_t kBlock = 1 << 18;  // The checksum then finds its bytes in the cache.
    for (int64_t done = 0; done < count;) {
      const int64_t got = ReadSome(static_cast<char*>(to) + done, std::min(count - done, kBlock));
      if (got == 0) Fail("it is shorter than the archive states");
      done += got;
    }
    left_ -= count;
    if (stat_.comp_method == ZIP_CM_STORE && left_ > 0)
      checksum_ = crc32_z(checksum_, static_cast<const Bytef*>(to), count);
    // Only a read at the end compares the checksum.
    if (char extra = 0; left_ == 0 && ReadSome(&extra, 1) > 0) {
      Fail("it is longer than the archive states");
    }
  }

  /// libzip does not say where a member is, but it has just read up to there. The checksum proves
  /// it.
  std::shared_ptr<void> MapRest(int64_t count) override {
    if (file_ == nullptr || stat_.comp_method != ZIP_CM_STORE || count != left_) return nullptr;
    std::shared_ptr<void> bytes = MapAligned(fileno(file_), ftello(file_), count);
    const bool is_sound =
        bytes && crc32_z(checksum_, static_cast<const Bytef*>(bytes.get()), count) == stat_.crc;
    return is_sound ? bytes : nullptr;  // Reading then says what is wrong.
  }

  std::string ReadAll() override {
    // What is unpacked counts towards the memory limit.
    if (stat_.comp_method != ZIP_CM_STORE) HostMemory().Allocate(size());
    std::string bytes(size(), '\0');
    Read(bytes.data(), size());
    return bytes;
  }

 private:
  int64_t ReadSome(char* to, int64_t count) {
    const int64_t got = zip_fread(member_.get(), to, count);
    if (got < 0) FailInMember(zip_file_get_error(member_.get()));
    return got;
  }

  std::FILE* file_;
  uLong checksum_ = 0;  // Of what has been read.
  zip_stat_t stat_;
  int64_t left_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_;
};

/// Not by its path, which libzip would look at twice, and a save may replace in between.
zip_source_t* ZipSourceOf(int descriptor, std::FILE*& file) {
  file = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "rb");
  if (file == nullptr) Fail(ErrorKind::kLimit, "cannot open it: too many files are open");
  zip_source_t* const source = zip_source_filep_create(file, 0, -1, nullptr);
  if (source == nullptr) std::fclose(file);
  return source;
}

}  // namespace

ZipReader::ZipReader(Source& source, std::string_view kind)
    : size_(source.size()), bytes_(source.descriptor() < 0 ? source.ReadAll() : "") {
  zip_source_t* const opened =
      source.descriptor() < 0 ? zip_source_buffer_create(bytes_.data(), bytes_.size(), 0, nullptr)
                              : ZipSourceOf(source.descriptor(), file_);
  zip_error_t error{};
  archive_.reset(zip_open_from_source(opened, ZIP_RDONLY, &error));
  if (!archive_) {
    zip_source_free(opened);
    ExpectArchivesFault(&error);
    Fail("it is not {}, or it is damaged or cut short", kind);
  }
  for (int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    zip_stat_t stat{};
    if (zip_stat_index(archive_.get(), index, ZIP_FL_ENC_RAW, &stat) != 0 ||
        stat.size > INT64_MAX ||
        (stat.comp_method == ZIP_CM_STORE && std::cmp_greater(stat.size, size_))) {
      Fail("the archive's directory is damaged");
    }
    if (!members_.emplace(stat.name, stat).second) {
      Fail("it has the member {} twice", Excerpt(stat.name));
    }
    names_.emplace_back(stat.name);
  }
}

std::unique_ptr<Source> ZipReader::Open(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) Fail("it is missing from the archive");
  return std::make_unique<MemberSource>(archive_.get(), found->second, file_);
}

}  // namespace sporadic
