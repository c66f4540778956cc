#include "formats/formats.h"

#include <sporadic/internal/message.h>

#include <array>

#include "formats/packing.h"

namespace sporadic {
namespace {

constexpr std::array kFormats{&kNpyFormat, &kNpzFormat, &kMtxFormat, &kJsonFormat, &kTxtFormat};

const TensorFormat* FindFormat(const std::filesystem::path& name) {
  const bool is_packed = IsPacked(name);
  for (const TensorFormat* format : kFormats) {
    if (!HasExtension(is_packed ? name.stem() : name, format->extension)) continue;
    if (is_packed && !format->is_text) Fail("only a text format may be packed");
    return format;
  }
  return nullptr;
}

[[noreturn]] void FailForName() {
  Fail("the name of a tensor file must end in {}; a text format may add .gz",
       Alternatives(NamesOf(kFormats, &TensorFormat::extension)));
}

}  // namespace

AnyTensor DecodeTensorFile(std::unique_ptr<Source> source, const std::filesystem::path& name,
                           const Wanted& wanted) {
  const TensorFormat* format = FindFormat(name);
  source = Unpack(std::move(source), name);
  // Other tools call these files .mm, or anything.
  if (format == nullptr && source->StartsWith("%%MatrixMarket")) format = &kMtxFormat;
  if (format == nullptr) FailForName();
  return format->read(*source, wanted);
}

void EncodeTensorFile(const Sink& sink, const std::filesystem::path& name,
                      const AnyTensor& tensor) {
  ExpectOnHost(tensor);
  const TensorFormat* format = FindFormat(name);
  if (format == nullptr) FailForName();
  if (!IsPacked(name)) return format->write(sink, tensor);
  if (!HasExtension(name, ".gz")) Fail("bzip2 files are only read; write a .gz file");
  std::string text;
  format->write([&](std::string_view piece) { text += piece; }, tensor);
  WriteGzip(sink, text);
}

}  // namespace sporadic
