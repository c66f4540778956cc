#pragma once

#include <sporadic/sparse.h>

#include "file.h"
#include "formats/zip_reader.h"

// A ZIP file of .npy members, as numpy.savez writes it. Names come without their ".npy".

namespace sporadic {

class NpyArchive {
 public:
  explicit NpyArchive(Source& source) : zip_(source, "an .npz file") {}

  std::vector<std::string> Names() const;
  Tensor Read(const std::string& name) const;
  TensorMap ReadAll() const;

 private:
  ZipReader zip_;
};

/// All `members` are dense. They are stored, not compressed: deflate would take most of the time.
void WriteNpyArchive(const Sink& sink, const TensorMap& members);

}  // namespace sporadic
