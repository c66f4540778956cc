#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "file.h"
#include "layout.h"
#include "tensor_name.h"

namespace sporadic {

struct TensorFormat {
  std::string_view extension;
  bool is_text;
  /// Gives the file's contents, unconverted. Only where a format leaves something open, such as the
  /// dtype of a .txt file, does it consult what is wanted.
  AnyTensor (*read)(Source&, const TensorName&, const PartialSpec&);
  void (*write)(const Sink&, const AnyTensor&);
};

extern const TensorFormat kCsvFormat;
extern const TensorFormat kEdgesFormat;
extern const TensorFormat kJsonFormat;
extern const TensorFormat kMtxFormat;
extern const TensorFormat kNpyFormat;
extern const TensorFormat kNpzFormat;
extern const TensorFormat kSafetensorsFormat;
extern const TensorFormat kTsvFormat;
extern const TensorFormat kTxtFormat;

// As `read` and `write` of the format that `name` stands for, packed if it says so.
AnyTensor DecodeTensorFile(std::unique_ptr<Source> source, const TensorName& name,
                           const PartialSpec& wanted);
void EncodeTensorFile(const Sink& sink, const std::filesystem::path& name, const AnyTensor& tensor);

}  // namespace sporadic
