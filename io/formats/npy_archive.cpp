#include "formats/npy_archive.h"

#include <sporadic/internal/message.h>

#include <zip.h>

#include <array>
#include <memory>
#include <tuple>
#include <vector>

#include "file.h"
#include "formats/npy.h"

namespace sporadic {
namespace {

constexpr std::string_view kSuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Tensor ReadMember(zip_t* archive, const zip_stat_t& stat) {
  const OpenMember member(zip_fopen_index(archive, stat.index, 0), zip_fclose);
  if (!member) Fail("cannot read it: {}", zip_strerror(archive));
  const auto read_some = [&](void* to, int64_t count) {
    const int64_t got = zip_fread(member.get(), to, count);
    if (got < 0) Fail("the archive is damaged: {}", zip_file_strerror(member.get()));
    return got;
  };
  const auto read = [&](void* to, int64_t count) {
    if (read_some(to, count) < count) Fail("it is shorter than the archive states");
  };
  Tensor tensor = DecodeNpy(read, static_cast<int64_t>(stat.size));
  // Only a read at the end compares the checksum.
  if (char extra = 0; read_some(&extra, 1) > 0) Fail("it is longer than the archive states");
  return tensor;
}

void ExpectWritten(zip_t* archive, bool is_written) {
  if (!is_written) Fail("cannot write it: {}", zip_strerror(archive));
}

zip_buffer_fragment_t Fragment(std::string_view bytes) {
  return {reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
}

/// `npy` must live until the archive is closed, which is when its bytes are read.
void AddMember(zip_t* archive, const std::string& path, const EncodedNpy& npy) {
  const std::array fragments{Fragment(npy.header), Fragment(npy.payload_bytes())};
  std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
      zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0), zip_source_free);
  ExpectWritten(archive, source != nullptr);
  const int64_t index = zip_file_add(archive, path.c_str(), source.get(), 0);
  ExpectWritten(archive, index >= 0);
  std::ignore = source.release();  // The archive owns it now.

  constexpr uint16_t kFirstDosDate = 0x21;  // Fixed, so that equal tensors give equal files.
  ExpectWritten(archive, zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                             zip_file_set_dostime(archive, index, 0, kFirstDosDate, 0) == 0);
}

}  // namespace

TensorMap ReadNpyArchive(const std::filesystem::path& path) {
  OpenForReading(path);  // For the same refusals as the other formats give.
  const Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) Fail("it is not an .npz file, or it is damaged or cut short");
  TensorMap members;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t stat{};
    if (zip_stat_index(archive.get(), index, 0, &stat) != 0 || stat.size > INT64_MAX) {
      Fail("the archive's directory is damaged");
    }
    const std::string name = stat.name;
    if (!name.ends_with(kSuffix)) continue;
    if (zip_name_locate(archive.get(), stat.name, 0) != index)
      Fail("it has the member {} twice", Excerpt(name));
    members.Add(name.substr(0, name.size() - kSuffix.size()),
                Within("member " + Excerpt(name), [&] { return ReadMember(archive.get(), stat); }));
  }
  return members;
}

void WriteNpyArchive(const std::filesystem::path& path, const TensorMap& members) {
  std::vector<EncodedNpy> encoded;
  encoded.reserve(members.size());  // The archive points into them, so they must not move.
  Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) FailWithErrno("write it");
  for (const auto& [name, tensor] : members) {
    encoded.push_back(EncodeNpy(std::get<Tensor>(tensor)));
    AddMember(archive.get(), name + std::string(kSuffix), encoded.back());
  }
  ExpectWritten(archive.get(), zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // Closing freed it.
}

}  // namespace sporadic
