#include "formats/zip_writer.h"

#include <sporadic/internal/message.h>

#include <zlib.h>

#include <algorithm>

#include "text.h"

// The records are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.

namespace sporadic {
namespace {

constexpr uint64_t kMemberAlignment = 64;
constexpr uint64_t kMost16 = UINT16_MAX;  // In a field, these two mean "see the ZIP64 record".
constexpr uint64_t kMost32 = UINT32_MAX;
constexpr uint64_t kPlainVersion = 20;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kMadeOnUnix = 3 << 8 | kZip64Version;

/// Each of the numbers in `kBytes` bytes, the lowest first.
template <int kBytes, class... Numbers>
std::string Packed(Numbers... numbers) {
  std::string bytes;
  for (const uint64_t number : {static_cast<uint64_t>(numbers)...}) {
    for (int i = 0; i < kBytes; ++i) bytes += static_cast<char>(number >> 8 * i);
  }
  return bytes;
}

std::string ExtraField(uint64_t id, const std::string& data) {
  return Packed<2>(id, data.size()) + data;
}

std::string Zip64Field(const std::string& data) { return ExtraField(1, data); }

/// The field by which Android aligns its archives. It is to start at `offset`.
std::string PaddingField(uint64_t offset) {
  constexpr uint64_t kLeastSize = 6;
  const std::string zeros(-(offset + kLeastSize) % kMemberAlignment, '\0');
  return ExtraField(0xd935, Packed<2>(kMemberAlignment) + zeros);
}

/// libzip refuses an archive that calls a name UTF-8 if it is not, or has a control character.
uint64_t FlagsFor(std::string_view name) {
  constexpr uint64_t kUtf8Flag = 1 << 11;
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  return IsText(name) && std::ranges::none_of(name, is_control) ? kUtf8Flag : 0;
}

}  // namespace

void ZipWriter::Add(std::string_view name, std::initializer_list<std::string_view> pieces) {
  if (name.size() > kMost16) Fail("the name {} is too long for a ZIP archive", Excerpt(name));
  uint64_t size = 0;
  uLong checksum = 0;
  for (const std::string_view piece : pieces) {
    if (piece.empty()) continue;  // A null pointer would restart the checksum.
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    size += piece.size();
  }
  const uint64_t offset = written_;
  const bool is_zip64 = size >= kMost32 || offset >= kMost32;
  const auto narrow = [&](uint64_t number) { return is_zip64 ? kMost32 : number; };

  constexpr uint64_t kStored = 0;
  constexpr uint64_t kMidnight = 0;
  constexpr uint64_t kFirstDosDate = 0x21;
  const std::string in_both_headers = Packed<2>(is_zip64 ? kZip64Version : kPlainVersion,
                                                FlagsFor(name), kStored, kMidnight, kFirstDosDate) +
                                      Packed<4>(checksum, narrow(size), narrow(size)) +
                                      Packed<2>(name.size());

  constexpr uint64_t kLocalHeaderSize = 30;
  std::string extra = is_zip64 ? Zip64Field(Packed<8>(size, size)) : "";
  extra += PaddingField(offset + kLocalHeaderSize + name.size() + extra.size());
  Write(fmt::format("PK\3\4{}{}{}{}", in_both_headers, Packed<2>(extra.size()), name, extra));
  for (const std::string_view piece : pieces) Write(piece);

  constexpr uint64_t kRegularFile = uint64_t{0100644} << 16;
  extra = is_zip64 ? Zip64Field(Packed<8>(size, size, offset)) : "";
  directory_ += fmt::format("PK\1\2{}{}{}{}{}{}", Packed<2>(kMadeOnUnix), in_both_headers,
                            Packed<2>(extra.size(), /*comment*/ 0, /*disk*/ 0, /*is text*/ 0),
                            Packed<4>(kRegularFile, narrow(offset)), name, extra);
  ++members_;
}

void ZipWriter::Finish() {
  const uint64_t start = written_;
  Write(directory_);
  if (const uint64_t end = written_; members_ >= kMost16 || end >= kMost32) {
    const std::string record = Packed<2>(kMadeOnUnix, kZip64Version) + Packed<4>(/*disks*/ 0, 0) +
                               Packed<8>(members_, members_, directory_.size(), start);
    Write("PK\6\6" + Packed<8>(record.size()) + record);
    Write("PK\6\7" + Packed<4>(/*disk*/ 0) + Packed<8>(end) + Packed<4>(/*of disks*/ 1));
  }
  const uint64_t count = std::min(members_, kMost16);
  Write("PK\5\6" + Packed<2>(/*disks*/ 0, 0, count, count) +
        Packed<4>(std::min<uint64_t>(directory_.size(), kMost32), std::min(start, kMost32)) +
        Packed<2>(/*comment*/ 0));
}

void ZipWriter::Write(std::string_view bytes) {
  sink_(bytes);
  written_ += bytes.size();
}

}  // namespace sporadic
