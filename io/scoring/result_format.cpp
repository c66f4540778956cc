#include "scoring/result_format.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <set>

#include "formats/packing.h"
#include "number.h"

namespace sporadic {
namespace {

/// Whether a spreadsheet would take it for a formula. A negative number is none.
bool IsFormula(std::string_view text) {
  const std::string_view start =
      text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (start.starts_with('-'))
    return start.size() > 1 && !(EndsNumber(start[1]) && IsNumber(Trimmed(start)));
  return start.starts_with('=') || start.starts_with('+') || start.starts_with('@');
}

int64_t WidthOf(const Tensor& tensor) {
  return Shape(std::span(tensor.shape().begin() + 1, tensor.shape().end())).size();
}

}  // namespace

ResultFormat::ResultFormat(const std::filesystem::path& to, const std::vector<std::string>& header,
                           const ScoreOptions& options)
    : is_packed_(HasExtension(to, ".gz")), guards_formulas_(options.guard_formulas) {
  if (HasExtension(is_packed_ ? to.stem() : to, ".tsv")) separator_ = '\t';
  for (const std::string& name : options.keep) {
    const std::optional<size_t> place = FindColumn(header, name);
    if (!place) Within("--keep", [&] { FailUnknown("column", name, header); });
    kept_.emplace_back(name, place.value_or(0));
  }
}

void ResultFormat::AppendText(std::string& line, std::string_view text) const {
  line += guards_formulas_ && IsFormula(text) ? Quoted("'" + std::string(text)) : AsCell(text);
}

std::string ResultFormat::Header(const TensorMap& outputs, int64_t rows) const {
  std::string line;
  std::set<std::string> names;
  const auto add = [&](const std::string& name) {
    if (!names.insert(name).second) Fail("the result would have two columns named {}", Quote(name));
    AppendText(line, name);
    line += separator_;
  };
  for (const auto& [name, place] : kept_) add(name);
  for (const auto& [name, output] : outputs) {
    const auto* tensor = std::get_if<Tensor>(&output);
    if (tensor == nullptr || tensor->rank() == 0 || tensor->dim(0) != rows ||
        dtypes::kComplex.contains(tensor->dtype())) {
      Fail("output {} is {}, which is no table of {} rows; choose other outputs (--only)",
           Quote(name), SpecOf(output), rows);
    }
    const int64_t width = WidthOf(*tensor);
    for (int64_t i = 0; i < width; ++i) add(width == 1 ? name : fmt::format("{}_{}", name, i));
  }
  if (line.empty()) Fail("the result would have no column");
  line.back() = '\n';
  return line;
}

std::string ResultFormat::Body(std::span<const Row> rows, const TensorMap& outputs) const {
  std::string text;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    for (const auto& column : kept_) {
      const Cell& cell = rows[i].cells[column.second];
      Within([&] { return PlaceOfCell(rows[i].line, column.first); },
             [&] { AppendText(text, TextOfCell(cell)); });
      text += separator_;
    }
    for (const auto& output : outputs) {
      const auto& tensor = std::get<Tensor>(output.second);
      const int64_t width = tensor.size() / tensor.dim(0);
      Dispatch<dtypes::kAll - dtypes::kComplex>(tensor.dtype(), [&]<class T>() {
        for (int64_t at = i * width; at < (i + 1) * width; ++at, text += separator_) {
          if constexpr (std::is_same_v<T, std::string>) {
            Within(
                [&] {
                  return fmt::format("line {}: output {}", rows[i].line, Quote(output.first));
                },
                [&] { AppendText(text, TextOfCell({tensor.string(at)})); });
          } else {
            AppendElement(text, tensor.values<T>()[at]);
          }
        }
      });
    }
    text.back() = '\n';
  }
  return text;
}

std::string ResultFormat::Encode(std::string text) const {
  if (!is_packed_) return text;
  std::string packed;
  WriteGzip([&](std::string_view piece) { packed += piece; }, text);
  return packed;
}

}  // namespace sporadic
