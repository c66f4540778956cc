#include <sporadic/ops/parsing.h>

#include "text/numbers.h"
#include "text/records.h"

namespace sporadic::cpu {
namespace {

/// Reads the fields of one line, in TensorFlow's dialect.
class CsvLine {
 public:
  /// Quoted fields are written to `room`, which is as long as the line.
  CsvLine(std::string_view line, char* room, const ops::CsvFormat& format)
      : rest_(line),
        room_(room),
        delimiter_(format.field_delim),
        quote_(format.use_quote_delim ? '"' : '\n'),
        ends_empty_(line.ends_with(delimiter_)) {}

  int64_t taken() const { return taken_; }

  std::optional<std::string_view> Take() {
    while (rest_.starts_with('\n') || rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.empty() && !std::exchange(ends_empty_, false)) return std::nullopt;
    const std::string_view field = rest_.starts_with(quote_) ? TakeQuoted() : TakePlain();
    if (!rest_.empty()) rest_.remove_prefix(1);
    ++taken_;
    return field;
  }

 private:
  std::string_view TakePlain() {
    const auto ends = [&](char c) {
      return c == delimiter_ || c == quote_ || c == '\n' || c == '\r';
    };
    const std::string_view field(rest_.begin(), std::ranges::find_if(rest_, ends));
    rest_.remove_prefix(field.size());
    if (!IsAtEndOfField()) {
      Fail("field {} has a {}, but is not in quotes", taken_,
           rest_[0] == '"' ? "quote" : "line end");
    }
    return field;
  }

  std::string_view TakeQuoted() {
    const char* const begin = room_;
    while (true) {
      const size_t close = rest_.find('"', 1);
      if (close == rest_.npos) Fail("field {} lacks its closing quote", taken_);
      room_ = std::ranges::copy(rest_.substr(1, close - 1), room_).out;
      rest_.remove_prefix(close + 1);
      if (IsAtEndOfField()) return {begin, room_};
      if (rest_[0] != '"') {
        Fail("field {} goes on after its closing quote, with {}", taken_, Excerpt(rest_));
      }
      *room_++ = '"';
    }
  }

  bool IsAtEndOfField() const { return rest_.empty() || rest_[0] == delimiter_; }

  std::string_view rest_;
  char* room_;
  char delimiter_;
  char quote_;  // Without quoting, one that starts no field.
  bool ends_empty_;
  int64_t taken_ = 0;
};

class DecodeCsv final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    format_ = {context.attr<std::string>("field_delim")[0], context.attr<bool>("use_quote_delim"),
               context.attr<std::string>("na_value"),
               context.attr<std::vector<int64_t>>("select_cols")};
  }

  void Launch(KernelContext& context) const override {
    const Tensor& records = context.input(0);
    const auto count = static_cast<int64_t>(context.list_size(1));
    std::vector<std::pair<ParsedColumn, const Tensor*>> columns(count);
    for (size_t k = 0; k < columns.size(); ++k) {
      columns[k] = {ParsedColumn(context, {0, k}, records.shape()), &context.input(1, k)};
    }
    const Pointers offsets = OffsetsOf(records);
    char* const room = context.Scratch<char>(offsets.back()).data();
    const bool takes_all = format_.select_cols.empty();
    ForEachRecord(context, count, [&](int64_t row, std::string_view record) {
      CsvLine line(record, room + offsets[row], format_);
      for (int64_t k = 0; k < count; ++k) {
        const int64_t place = takes_all ? k : format_.select_cols[k];
        std::optional<std::string_view> field = line.Take();
        while (field && line.taken() <= place) field = line.Take();
        if (!field) RefuseCount(record, line, count);
        Store(*field, place, *columns[k].second, columns[k].first, row);
      }
      if (takes_all && line.Take()) RefuseCount(record, line, count);
    });
    for (const auto& column : columns) column.first.Finish(context);
  }

 private:
  /// It shows the line, since the usual cause is another delimiter.
  [[noreturn]] void RefuseCount(std::string_view record, CsvLine& line, int64_t count) const {
    while (line.Take()) continue;
    Fail("{} has {} fields with field_delim {}; expected {}", Excerpt(record), line.taken(),
         Quote({&format_.field_delim, 1}),
         format_.select_cols.empty() ? fmt::to_string(count)
                                     : fmt::format("more than {}", format_.select_cols.back()));
  }

  void Store(std::string_view field, int64_t place, const Tensor& fallback,
             const ParsedColumn& column, int64_t row) const {
    constexpr DTypeSet kNumbers = dtypes::kIndex | DType::kFloat32 | DType::kFloat64;
    DispatchParsed<kNumbers>(column.dtype(), [&]<class T>() {
      T& element = column.elements<T>()[row];
      if (field.empty() || field == format_.na_value) {
        if (fallback.size() == 0) Fail("field {} is missing, and has no default", place);
        element = ElementAt<T>(fallback, 0);
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        element = field;
      } else {
        const std::optional<T> number = ParseNumber<T>(field);
        if (!number) Fail("field {} = {} is no {}", place, Excerpt(field), column.dtype());
        element = *number;
      }
    });
  }

  ops::CsvFormat format_;
};

const KernelRegistration kCsvKernel(kPrimDecodeCSV, kCpu, MakeKernel<DecodeCsv>());

}  // namespace
}  // namespace sporadic::cpu
