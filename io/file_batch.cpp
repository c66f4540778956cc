#include <sporadic/io.h>

#include "formats/formats.h"
#include "staging.h"
#include "state_file.h"

namespace sporadic {

FileBatch::FileBatch() : staging_(std::make_unique<Staging>()) {}

FileBatch::~FileBatch() = default;

void FileBatch::AddTensor(const std::filesystem::path& path, const AnyTensor& tensor) {
  staging_->Add(path, [&](const Sink& sink) { EncodeTensorFile(sink, path, tensor); });
}

void FileBatch::AddState(const std::filesystem::path& path, const TensorMap& state) {
  staging_->Add(path, [&](const Sink& sink) { WriteStateArchive(sink, state); });
}

void FileBatch::AddText(const std::filesystem::path& path, std::string_view text) {
  staging_->Add(path, [&](const Sink& sink) { sink(text); });
}

void FileBatch::Commit() { staging_->Commit(); }

}  // namespace sporadic
