#include "scoring/feeder.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/needs.h>
#include <sporadic/internal/node.h>

#include <charconv>
#include <ranges>

#include "formats/cells.h"

namespace sporadic {
namespace {

/// Those of NAME_0, NAME_1 and so on that the header has, up to `most`.
std::vector<size_t> NumberedColumns(const std::vector<std::string>& header, std::string_view name,
                                    int64_t most) {
  std::vector<size_t> places;
  while (std::ssize(places) < most) {
    const auto place = FindColumn(header, fmt::format("{}_{}", name, places.size()));
    if (!place) break;
    places.push_back(*place);
  }
  return places;
}

/// Refuses a column such as NAME_7 after only `count` of them, unless it feeds an input of its own.
void ExpectNoGap(const std::vector<std::string>& header, const Parameter& input, int64_t count) {
  for (const std::string& column : header) {
    std::string_view digits = Trimmed(column);
    if (!digits.starts_with(input.name + "_") || input.output().graph().Find(digits) != nullptr)
      continue;
    digits.remove_prefix(input.name.size() + 1);
    int64_t number = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
    if (end == digits.data() + digits.size() && number > count) {
      Fail("there is a column {}, but {}_{} is missing", Trimmed(column), input.name, count);
    }
  }
}

/// Those that a run for these outputs, or for all, must be fed.
std::vector<const Parameter*> NeededInputs(const FuncGraph& graph,
                                           const std::vector<std::string>& outputs) {
  const std::vector<bool> is_needed = NeededNodes(graph, outputs, IsStateful);
  std::vector<const Parameter*> inputs = graph.inputs();
  std::erase_if(inputs, [&](const Parameter* input) { return !is_needed[input->id]; });
  return inputs;
}

}  // namespace

std::optional<size_t> FindColumn(const std::vector<std::string>& header, std::string_view name) {
  const auto has_name = [&](const std::string& column) { return Trimmed(column) == Trimmed(name); };
  const auto found = std::ranges::find_if(header, has_name);
  if (found == header.end()) return std::nullopt;
  if (std::any_of(found + 1, header.end(), has_name)) Fail("two columns are named {}", Quote(name));
  return found - header.begin();
}

std::string PlaceOfCell(int64_t line, std::string_view column) {
  return fmt::format("line {}, column {}", line, Excerpt(column));
}

std::string TextOfCell(const Cell& cell) {
  if (!IsText(cell.text)) Fail("{} is not UTF-8 text; save the file as UTF-8", Excerpt(cell.text));
  return Unquoted(cell);
}

bool IsRefused(const std::function<void()>& action) {
  try {
    action();
    return false;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return true;
  }
}

Feeder::Feeder(const FuncGraph& graph, const std::vector<std::string>& header,
               const ScoreOptions& options)
    : header_(header) {
  for (const Parameter* input : NeededInputs(graph, options.outputs)) {
    const TensorSpec& spec = input->spec;
    Within(fmt::format("input {}, {}", Quote(input->name), spec), [&] {
      if (spec.layout != Layout::kDense || spec.shape.rank() == 0 ||
          dtypes::kComplex.contains(spec.dtype)) {
        Fail("the columns of a CSV file feed only dense inputs that have rows and are not complex");
      }
      inputs_.push_back(ColumnsOf(*input));
      if (!spec.shape.has_rank() || spec.shape[0] == kUnknown) return;
      if (spec.shape[0] == 0 || spec.shape[0] != fixed_rows_.value_or(spec.shape[0])) {
        Fail("all inputs must have the same number of rows, and at least one");
      }
      fixed_rows_ = spec.shape[0];
    });
  }
  SetDefaults(options.defaults);
}

Feeder::Input Feeder::ColumnsOf(const Parameter& parameter) const {
  const std::string& name = parameter.name;
  const std::optional<size_t> own = FindColumn(header_, name);
  Shape shape = parameter.spec.shape;
  if (!shape.has_rank()) shape = Shape::Unknown(own ? 1 : 2);

  // The columns give the size of the first dim within a row that is unknown. Any others are 1.
  const int64_t open = std::find(shape.begin() + 1, shape.end(), kUnknown) - shape.begin();
  const bool is_open = open < shape.rank();
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis == 0 || shape[axis] == kUnknown) shape[axis] = 1;
  }
  const int64_t step = shape.size();
  const std::vector<size_t> places =
      own && step == 1 ? std::vector{*own}
                       : NumberedColumns(header_, name, is_open ? INT64_MAX : step);
  const auto count = std::ssize(places);
  if (step == 1 && count == 0) FailUnknown("column", name, header_);
  if (step > 0 && (count == 0 || count % step != 0)) {
    Fail("it takes a column for each element of a row, from {0}_0 on, and {0}_{1} is missing", name,
         count);
  }
  if (is_open && !own) ExpectNoGap(header_, parameter, count);
  if (is_open && step > 0) shape[open] = count / step;

  Input input{name, parameter.spec.dtype, shape, {}};
  for (const size_t place : places) input.columns.push_back({place});
  return input;
}

void Feeder::SetDefaults(const std::map<std::string, std::string>& defaults) {
  std::vector<std::string> known{""};
  for (Input& input : inputs_) {
    known.push_back(input.name);
    const bool is_text = input.dtype == DType::kString;
    const bool is_float = dtypes::kFloat.contains(input.dtype);
    for (Column& column : input.columns) {
      const std::string name(Trimmed(header_[column.place]));
      known.push_back(name);
      if (is_float) column.if_empty = "nan";
      // The last key that is found wins. That for all columns, "", is not for text or floats.
      for (const std::string& key : {is_text || is_float ? name : "", input.name, name}) {
        if (defaults.contains(key)) column.if_empty = defaults.at(key);
      }
      if (is_text || !column.if_empty) continue;
      Within(fmt::format("the default of {}", Quote(name)), [&] {
        CellStorer(input.dtype)(Tensor::Zeros(input.dtype, {}).mutable_data(), 0,
                                {*column.if_empty});
      });
    }
  }
  for (const auto& [name, value] : defaults) {
    if (std::ranges::count(known, name) == 0)
      Fail("{} has a default, but feeds no input", Quote(name));
  }
}

TensorMap Feeder::Feed(std::span<const Row> rows) const {
  std::vector<Row> filled(rows.begin(), rows.end());
  if (fixed_rows_) filled.resize(*fixed_rows_, rows.back());
  TensorMap inputs;
  for (const Input& input : inputs_) inputs.Add(input.name, ReadColumns(input, filled));
  return inputs;
}

Tensor Feeder::ReadColumns(const Input& input, std::span<const Row> rows) const {
  Shape shape = input.shape;
  shape[0] = std::ssize(rows);
  const auto for_each_cell = [&](const auto& visit) {
    int64_t i = 0;
    for (const Row& row : rows) {
      for (const Column& column : input.columns) {
        Within([&] { return PlaceOfCell(row.line, header_[column.place]); },
               [&] { visit(i++, row.cells[column.place], column.if_empty); });
      }
    }
  };
  if (input.dtype == DType::kString) {
    std::vector<std::string> strings(shape.size());
    for_each_cell([&](int64_t i, const Cell& cell, const std::optional<std::string>& if_empty) {
      strings[i] = cell.text.empty() && if_empty ? *if_empty : TextOfCell(cell);
    });
    return Tensor::Of(strings, shape);
  }
  Tensor tensor = Tensor::Uninitialized(input.dtype, shape);
  void* const elements = tensor.mutable_data();
  const StoreCell store = CellStorer(input.dtype);
  for_each_cell([&](int64_t i, const Cell& cell, const std::optional<std::string>& if_empty) {
    if (!Trimmed(cell.text).empty()) return store(elements, i, cell);
    if (!if_empty)
      Fail("the field is empty, and {} has no NaN; give a default (--default)", input.dtype);
    store(elements, i, {*if_empty});
  });
  return tensor;
}

std::optional<std::string> Feeder::Blame(const Row& row, const RunRows& run) const {
  // From a row of zeros, the fields are put back one at a time.
  Record cells(row.cells.size(), {"0"});
  const auto is_refused = [&] {
    return IsRefused([&] { run(Feed(std::array{Row{row.line, cells}})); });
  };
  if (is_refused()) return std::nullopt;
  for (const Input& input : inputs_) {
    for (const Column& column : input.columns) {
      cells[column.place] = row.cells[column.place];
      if (is_refused()) return header_[column.place];
    }
  }
  return std::nullopt;
}

}  // namespace sporadic
