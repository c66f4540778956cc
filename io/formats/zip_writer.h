#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "file.h"

namespace sporadic {

/// Writes a ZIP archive whose members are not compressed, and start on 64-byte boundaries. libzip
/// cannot do that: it tells nobody where a member will lie. Equal members give equal archives.
class ZipWriter {
 public:
  explicit ZipWriter(Sink sink) : sink_(std::move(sink)) {}

  /// A member that holds the `pieces`, one after another.
  void Add(std::string_view name, std::initializer_list<std::string_view> pieces);
  void Finish();

 private:
  void Write(std::string_view bytes);

  Sink sink_;
  uint64_t written_ = 0;
  uint64_t members_ = 0;
  std::string directory_;
};

}  // namespace sporadic
