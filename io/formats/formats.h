#pragma once

#include <filesystem>
#include <string_view>

#include "layout.h"

namespace sporadic {

struct TensorFormat {
  std::string_view extension;
  /// Gives the file's contents, unconverted. Only where a format leaves something open, such as the
  /// dtype of a .txt file, does it consult what is wanted.
  AnyTensor (*read)(const std::filesystem::path&, const Wanted&);
  void (*write)(const std::filesystem::path&, const AnyTensor&);
};

extern const TensorFormat kJsonFormat;
extern const TensorFormat kMtxFormat;
extern const TensorFormat kNpyFormat;
extern const TensorFormat kNpzFormat;
extern const TensorFormat kTxtFormat;

const TensorFormat& FormatOf(const std::filesystem::path& path);
/// Reads and converts.
AnyTensor ReadAs(const std::filesystem::path& path, const Wanted& wanted);

}  // namespace sporadic
