#include "formats/npy_archive.h"

#include <sporadic/internal/message.h>

#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

#include "file.h"
#include "formats/npy.h"

namespace sporadic {
namespace {

constexpr std::string_view kSuffix = ".npy";
/// minizip counts in `int`.
constexpr int64_t kLargestTransfer = int64_t{1} << 30;

void ExpectIntact(bool is_intact) {
  if (!is_intact) Fail("the archive is damaged");
}

void ReadCurrentMember(unzFile archive, TensorMap& members) {
  unz_file_info64 info{};
  std::array<char, 256> path{};
  ExpectIntact(unzGetCurrentFileInfo64(archive, &info, path.data(), path.size() - 1, nullptr, 0,
                                       nullptr, 0) == UNZ_OK);
  std::string name = path.data();
  if (!name.ends_with(kSuffix)) return;

  const auto read = [&](void* to, int64_t count) {
    for (int64_t done = 0; done < count;) {
      const int got = unzReadCurrentFile(archive, static_cast<char*>(to) + done,
                                         std::min(count - done, kLargestTransfer));
      ExpectIntact(got > 0);
      done += got;
    }
  };
  Tensor tensor = Within("member " + Excerpt(name), [&] {
    if ((info.compression_method != 0 && info.compression_method != Z_DEFLATED) ||
        (info.flag & 1) != 0) {
      Fail("it is encrypted, or compressed by another method than deflate");
    }
    ExpectIntact(info.uncompressed_size <= INT64_MAX && unzOpenCurrentFile(archive) == UNZ_OK);
    Tensor decoded = DecodeNpy(read, static_cast<int64_t>(info.uncompressed_size));
    ExpectIntact(unzCloseCurrentFile(archive) == UNZ_OK);  // This compares the checksum.
    return decoded;
  });
  name.resize(name.size() - kSuffix.size());
  members.Add(std::move(name), std::move(tensor));
}

void ExpectWritten(int status) {
  if (status != ZIP_OK) FailWithErrno("write it");
}

void WriteMember(zipFile archive, const std::string& name, const Tensor& tensor) {
  const EncodedNpy npy = EncodeNpy(tensor);
  zip_fileinfo info{};  // A fixed date, so that equal tensors give equal files.
  info.tmz_date.tm_mday = 1;
  const int needs_zip64 = npy.payload.byte_size() >= INT32_MAX ? 1 : 0;
  ExpectWritten(zipOpenNewFileInZip64(archive, (name + std::string(kSuffix)).c_str(), &info,
                                      nullptr, 0, nullptr, 0, nullptr, 0, 0, needs_zip64));
  for (const std::string_view bytes : {std::string_view(npy.header), npy.payload_bytes()}) {
    for (size_t done = 0; done < bytes.size(); done += kLargestTransfer) {
      const std::string_view piece = bytes.substr(done, kLargestTransfer);
      ExpectWritten(zipWriteInFileInZip(archive, piece.data(), piece.size()));
    }
  }
  ExpectWritten(zipCloseFileInZip(archive));
}

}  // namespace

TensorMap ReadNpyArchive(const std::filesystem::path& path) {
  OpenForReading(path);  // minizip would not say why it cannot.
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
  if (!archive) Fail("it is not an .npz file, or it is cut short");
  TensorMap members;
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    ExpectIntact(status == UNZ_OK);
    ReadCurrentMember(archive.get(), members);
  }
  return members;
}

void WriteNpyArchive(const std::filesystem::path& path, const TensorMap& members) {
  const auto close = [](zipFile archive) { return zipClose(archive, nullptr); };
  std::unique_ptr<void, decltype(close)> archive(zipOpen64(path.c_str(), APPEND_STATUS_CREATE));
  if (!archive) FailWithErrno("write it");
  for (const auto& [name, tensor] : members)
    WriteMember(archive.get(), name, std::get<Tensor>(tensor));
  ExpectWritten(close(archive.release()));
}

}  // namespace sporadic
