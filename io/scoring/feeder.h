#pragma once

#include <sporadic/score.h>

#include <optional>
#include <span>

#include "formats/records.h"

namespace sporadic {

struct Row {
  int64_t line;
  std::span<const Cell> cells;
};

/// The place of the column `name`, if the header has it. Refuses a name that is there twice.
std::optional<size_t> FindColumn(const std::vector<std::string>& header, std::string_view name);
/// Such as `line 3, column "age"`.
std::string PlaceOfCell(int64_t line, std::string_view column);
/// The string that a cell stands for. Refuses one that is not UTF-8, which would hash differently.
std::string TextOfCell(const Cell& cell);

/// Makes a model's inputs from the rows of a table.
class Feeder {
 public:
  /// Matches the columns to the inputs.
  Feeder(const FuncGraph& graph, const std::vector<std::string>& header,
         const ScoreOptions& options);

  /// The rows that each run must have, if the model fixes that.
  std::optional<int64_t> fixed_rows() const { return fixed_rows_; }
  /// A fixed batch is filled up with copies of the last row.
  TensorMap Feed(std::span<const Row> rows) const;
  /// The column whose value makes `run` refuse `row`, if one can be found.
  std::optional<std::string> Blame(const Row& row, const RunRows& run) const;

 private:
  struct Column {
    size_t place;
    std::optional<std::string> if_empty = {};
  };
  struct Input {
    std::string name;
    DType dtype;
    Shape shape;  // Of a batch of one row.
    std::vector<Column> columns;
  };

  Input ColumnsOf(const Parameter& parameter) const;
  void SetDefaults(const std::map<std::string, std::string>& defaults);
  Tensor ReadColumns(const Input& input, std::span<const Row> rows) const;

  std::vector<std::string> header_;
  std::vector<Input> inputs_;
  std::optional<int64_t> fixed_rows_;
};

/// Whether `action` throws an `Error` that the rows may have caused.
bool IsRefused(const std::function<void()>& action);

}  // namespace sporadic
