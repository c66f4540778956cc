#pragma once

#include <zip.h>

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "file.h"

namespace sporadic {

class ZipReader {
 public:
  /// `kind` is what the file should be, such as "an .npz file".
  ZipReader(Source& source, std::string_view kind);

  bool Has(const std::string& name) const { return members_.contains(name); }
  /// In the archive's order.
  const std::vector<std::string>& names() const { return names_; }
  /// Reading its last byte compares its checksum. It must not outlive the reader.
  std::unique_ptr<Source> Open(const std::string& name) const;

 private:
  int64_t size_;
  std::string bytes_;          // Of an archive that is no file on disk.
  std::FILE* file_ = nullptr;  // Of any other. libzip owns it.
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
  std::vector<std::string> names_;
  std::map<std::string, zip_stat_t> members_;
};

}  // namespace sporadic
