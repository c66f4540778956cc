#include "formats/npy_archive.h"

#include <sporadic/internal/message.h>

#include "formats/npy.h"
#include "formats/zip_reader.h"
#include "formats/zip_writer.h"

namespace sporadic {
namespace {

constexpr std::string_view kSuffix = ".npy";

}  // namespace

TensorMap ReadNpyArchive(Source& source) {
  const ZipReader archive(source, "an .npz file");
  TensorMap members;
  for (const std::string& name : archive.names()) {
    if (!name.ends_with(kSuffix)) continue;
    members.Add(name.substr(0, name.size() - kSuffix.size()),
                Within("member " + Excerpt(name), [&] { return DecodeNpy(*archive.Open(name)); }));
  }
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
