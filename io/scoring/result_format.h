#pragma once

#include <sporadic/score.h>

#include "scoring/feeder.h"

namespace sporadic {

/// Lays out the kept columns and a model's outputs as CSV.
class ResultFormat {
 public:
  /// The name `to` says whether that is with commas or tabs, and gzipped.
  ResultFormat(const std::filesystem::path& to, const std::vector<std::string>& header,
               const ScoreOptions& options);

  /// Refuses outputs that do not have `rows` rows.
  std::string Header(const TensorMap& outputs, int64_t rows) const;
  std::string Body(std::span<const Row> rows, const TensorMap& outputs) const;
  /// The bytes for the file. A gzip file may consist of many parts, so threads can share the work.
  std::string Encode(std::string text) const;

 private:
  void AppendText(std::string& line, std::string_view text) const;

  char separator_ = ',';
  bool is_packed_;
  bool guards_formulas_;
  std::vector<std::pair<std::string, size_t>> kept_;
};

}  // namespace sporadic
