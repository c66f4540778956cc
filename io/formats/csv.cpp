#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/string_writer.h>

#include <algorithm>

#include "formats/cells.h"
#include "formats/formats.h"
#include "formats/table.h"

namespace sporadic {
namespace {

/// Our own header, text_0,text_1 and so on, shows where a table of strings starts and what it
/// holds.
constexpr std::string_view kTextColumn = "text_";
/// A table of numbers gets a header only if it has no rows.
constexpr std::string_view kNumberColumn = "column_";

/// Whether the cells are `stem` and 0, `stem` and 1, and so on.
bool CountsColumns(const Record& record, std::string_view stem) {
  for (size_t i = 0; i < record.size(); ++i) {
    if (record[i].text != fmt::format("{}{}", stem, i)) return false;
  }
  return true;
}

/// What a first pass finds.
struct Survey {
  int64_t rows = 0;  // With any header.
  bool has_bare_integers = false;
  DTypeFinder below_first;
};

Survey SurveyOf(const Table& table, const PartialSpec& wanted) {
  Survey survey;
  const bool is_column = table.first().size() == 1;
  table.ForEachCell([&](int64_t row, const Cell& cell) {
    survey.rows = row + 1;
    if (row == 0) return;
    if (!wanted.dtype) survey.below_first.Show(cell);
    if (is_column && cell.text.find_first_of(".eEnN") == std::string_view::npos) {
      survey.has_bare_integers = true;
    }
  });
  return survey;
}

bool SeemsText(const Table& table, const Survey& survey) {
  if (CountsColumns(table.first(), kTextColumn)) return true;
  if (survey.rows > 1) return survey.below_first.Found() == DType::kString;
  return AreNames(table.first()) && !CountsColumns(table.first(), kNumberColumn);
}

bool HasHeader(const Table& table, const Survey& survey, bool is_text, const Shape& declared) {
  const Record& first = table.first();
  if (CountsColumns(first, kTextColumn) || (!is_text && AreNames(first))) return true;
  // Labels and ids often start with 0, so a single column is in doubt only if the rest are floats.
  const bool may_be_of_pandas =
      CountsColumns(first, "") && survey.rows > 1 && !survey.has_bare_integers;
  if (!is_text && !may_be_of_pandas) return false;
  const int64_t rows = declared.rank() > 0 ? declared[0] : kUnknown;
  if (rows == survey.rows || rows == survey.rows - 1) return rows < survey.rows;
  Fail("{} may be a header or a row, as {}; name the file as header:FILE or noheader:FILE",
       table.FirstLine(),
       is_text ? "the table holds strings" : "pandas numbers its columns from 0 like this");
}

void ExpectNoIndexColumn(const Table& table) {
  const Record& first = table.first();
  if (first.size() < 2 || (!first[0].text.empty() && first[0].text != "Unnamed: 0")) return;
  const Record others(first.begin() + 1, first.end());
  if (!AreNames(others) && !CountsColumns(others, "")) return;
  Fail(
      "{}: column 1 has no name, so it may be an index and not data; save the table without it "
      "(index=False in pandas), or give it a name",
      table.FirstLine());
}

Shape ShapeOfTable(int64_t rows, int64_t columns, const PartialSpec& wanted) {
  const int64_t rank = wanted.shape.rank();
  if (rank == 0 && rows * columns == 1) return {};
  if (rank == 1 && rows == 1) return {columns};
  const bool wants_matrix = rank == 2 || wanted.layout == Layout::kCsr;
  if (columns == 2 && (rank == 1 || (rank == 2 && wanted.shape[1] == 1))) {
    Fail("it has 2 columns, and the shape {} has one; write a point for a decimal comma",
         wanted.shape);
  }
  return columns == 1 && !wants_matrix ? Shape{rows} : Shape{rows, columns};
}

Tensor StringsOfTable(const Table& table, bool has_header, const Shape& shape) {
  if (table.has_rival_separators()) {
    Fail("{} has more than one of comma, semicolon and tab; quote the cells that hold one",
         table.FirstLine());
  }
  int64_t bytes = 0;
  table.ForEachCell([&](int64_t row, const Cell& cell) {
    if (has_header && row == 0) return;
    if (!IsText(cell.text)) Fail("{} is not UTF-8; save the file as UTF-8", Excerpt(cell.text));
    bytes += std::ssize(Unquoted(cell));
  });
  StringWriter strings(shape, bytes);
  int64_t i = 0;
  table.ForEachCell([&](int64_t row, const Cell& cell) {
    if (!has_header || row > 0) strings.Set(i++, Unquoted(cell));
  });
  return std::move(strings).Finish();
}

Tensor NumbersOfTable(const Table& table, bool has_header, DType dtype, const Shape& shape) {
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  const StoreCell store = CellStorer(dtype);
  void* const elements = tensor.mutable_data();
  int64_t i = 0;
  table.ForEachCell([&](int64_t row, const Cell& cell) {
    if (has_header && row == 0) return;
    try {
      store(elements, i++, cell);
    } catch (const Error& error) {
      if (!AreNames({cell})) throw;
      Fail("{}; {}", error.what(),
           row == 0 ? "if this line is a header, name the file as header:FILE"
                    : "a table has one dtype, which for text is string");
    }
  });
  return tensor;
}

Tensor ReadTable(const Table& table, const TensorName& name, const PartialSpec& wanted) {
  if (name.has_header != false) ExpectNoIndexColumn(table);
  Survey survey = SurveyOf(table, wanted);
  const bool is_text = wanted.dtype ? wanted.dtype == DType::kString : SeemsText(table, survey);
  if (!is_text && table.first().size() > 1 && table.first().back().text.empty()) {
    Fail("{} ends in an empty cell; remove the last separator, or fill the cell",
         table.FirstLine());
  }
  const bool has_header =
      name.has_header ? *name.has_header : HasHeader(table, survey, is_text, wanted.shape);
  if (!has_header && !wanted.dtype) {
    for (const Cell& cell : table.first()) survey.below_first.Show(cell);
  }
  const DType dtype =
      is_text ? DType::kString
              : wanted.dtype.value_or(survey.below_first.Found().value_or(DType::kFloat64));
  const Shape shape =
      ShapeOfTable(survey.rows - (has_header ? 1 : 0), std::ssize(table.first()), wanted);
  return dtype == DType::kString ? StringsOfTable(table, has_header, shape)
                                 : NumbersOfTable(table, has_header, dtype, shape);
}

AnyTensor ReadCsv(Source& source, const TensorName& name, const PartialSpec& wanted) {
  const std::string text = ReadCellText(source);
  return ReadTable(Table(text, std::nullopt), name, wanted);
}

AnyTensor ReadTsv(Source& source, const TensorName& name, const PartialSpec& wanted) {
  const std::string text = ReadCellText(source);
  return ReadTable(Table(text, '\t'), name, wanted);
}

void AppendCell(std::string& text, std::string_view cell, int64_t i) {
  if (!IsText(cell)) Fail("element {}, {}, is not UTF-8 text; use .json", i, Excerpt(cell));
  text += AsCell(cell);
}

template <char kSeparator>
void WriteTable(const Sink& sink, const AnyTensor& tensor) {
  const TensorSpec spec = SpecOf(tensor);
  const int64_t columns = spec.shape.rank() == 2 ? spec.shape[1] : 1;
  if (spec.shape.rank() > 2 || columns == 0) Fail("a table cannot hold the shape {}", spec.shape);
  if (dtypes::kComplex.contains(spec.dtype)) Fail("a table cannot hold complex numbers; use .mtx");
  const Tensor dense = ToDense(tensor);
  const bool is_text = spec.dtype == DType::kString;

  std::string text;
  const auto end_cell = [&](int64_t i) { text += (i + 1) % columns == 0 ? '\n' : kSeparator; };
  for (int64_t i = 0; i < columns && (is_text || dense.size() == 0); ++i) {
    text += fmt::format("{}{}", is_text ? kTextColumn : kNumberColumn, i);
    end_cell(i);
  }
  Dispatch<dtypes::kAll>(spec.dtype, [&]<class T>() {
    for (int64_t i = 0; i < dense.size(); ++i) {
      if constexpr (std::is_same_v<T, std::string>) {
        AppendCell(text, dense.string(i), i);
      } else {
        AppendElement(text, dense.values<T>()[i]);
      }
      end_cell(i);
    }
  });
  // With a sign, a first row of 0,1,2 cannot be taken for a header.
  if (columns > 1 && CountsColumns(Table(text, kSeparator).first(), "")) sink("+");
  sink(text);
}

}  // namespace

constinit const TensorFormat kCsvFormat{
    .extension = ".csv", .is_text = true, .read = ReadCsv, .write = WriteTable<','>};
constinit const TensorFormat kTsvFormat{
    .extension = ".tsv", .is_text = true, .read = ReadTsv, .write = WriteTable<'\t'>};

}  // namespace sporadic
