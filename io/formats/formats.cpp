#include "formats/formats.h"

#include <sporadic/internal/message.h>

#include <array>

#include "formats/edges.h"
#include "formats/packing.h"

namespace sporadic {
namespace {

constexpr std::array kFormats{&kNpyFormat, &kNpzFormat,  &kSafetensorsFormat,
                              &kCsvFormat, &kTsvFormat,  &kEdgesFormat,
                              &kMtxFormat, &kJsonFormat, &kTxtFormat};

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

AnyTensor DecodeTensorFile(std::unique_ptr<Source> source, const TensorName& name,
                           const PartialSpec& wanted) {
  const TensorFormat* format = FindFormat(name.file);
  source = Unpack(std::move(source), name.file);
  if (name.is_edges) {
    if (format != nullptr && !format->is_text) {
      return EdgesOfArray(format->read(*source, name, {}), wanted);
    }
    format = &kEdgesFormat;
  }
  // Other tools call these files .mm, or anything.
  if (format == nullptr && source->StartsWith("%%MatrixMarket")) format = &kMtxFormat;
  if (format == nullptr) FailForName();
  if (name.has_header && format != &kCsvFormat && format != &kTsvFormat &&
      format != &kEdgesFormat) {
    Fail("header: and noheader: are for tables and edge lists");
  }
  return format->read(*source, name, wanted);
}

void EncodeTensorFile(const Sink& sink, const std::filesystem::path& name,
                      const AnyTensor& tensor) {
  ExpectOnHost(tensor);
  if (const TensorName parsed = ParseTensorName(name);
      parsed.is_edges || parsed.has_header || (parsed.array && FindFormat(name) == nullptr)) {
    Fail("a prefix or an array's name is only for reading; the extension says what is written");
  }
  const TensorFormat* format = FindFormat(name);
  if (format == nullptr) FailForName();
  if (!IsPacked(name)) return format->write(sink, tensor);
  if (!HasExtension(name, ".gz")) Fail("bzip2 files are only read; write a .gz file");
  std::string text;
  format->write([&](std::string_view piece) { text += piece; }, tensor);
  WriteGzip(sink, text);
}

}  // namespace sporadic
