#include "formats/npy_archive.h"

#include <sporadic/internal/message.h>

#include "formats/npy.h"
#include "formats/zip_writer.h"

namespace sporadic {
namespace {

constexpr std::string_view kSuffix = ".npy";

}  // namespace

std::vector<std::string> NpyArchive::Names() const {
  std::vector<std::string> names;
  for (const std::string& member : zip_.names()) {
    if (member.ends_with(kSuffix))
      names.push_back(member.substr(0, member.size() - kSuffix.size()));
  }
  return names;
}

Tensor NpyArchive::Read(const std::string& name) const {
  const std::string member = name + std::string(kSuffix);
  return Within("member " + Excerpt(member), [&] { return DecodeNpy(*zip_.Open(member)); });
}

TensorMap NpyArchive::ReadAll() const {
  TensorMap members;
  for (const std::string& name : Names()) members.Add(name, Read(name));
  return members;
}

void WriteNpyArchive(const Sink& sink, const TensorMap& members) {
  ZipWriter archive(sink);
  for (const auto& [name, tensor] : members) {
    const EncodedNpy npy = EncodeNpy(std::get<Tensor>(tensor));
    archive.Add(name + std::string(kSuffix), {npy.header, npy.payload_bytes()});
  }
  archive.Finish();
}

}  // namespace sporadic
