#include <sporadic/cores.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/score.h>

#include <cmath>
#include <deque>
#include <future>
#include <ranges>

#include "scoring/feeder.h"
#include "scoring/result_format.h"
#include "scoring/row_stream.h"
#include "staging.h"
#include "text.h"

namespace sporadic {
namespace {

struct ScoredBatch {
  int64_t first_line = 0;
  int64_t rows = 0;
  std::string header;
  std::string bytes;
};

/// Whether that row is the same in both, but for rounding.
bool HaveSameRow(const Tensor& x, const Tensor& y, int64_t row) {
  if (x.shape() != y.shape()) return false;
  const int64_t width = x.size() / x.dim(0);
  return Dispatch<dtypes::kAll - dtypes::kComplex>(x.dtype(), [&]<class T>() {
    return std::ranges::all_of(std::views::iota(row * width, (row + 1) * width), [&](int64_t i) {
      if constexpr (std::is_same_v<T, std::string>) {
        return x.string(i) == y.string(i);
      } else if constexpr (std::is_integral_v<T>) {
        return x.values<T>()[i] == y.values<T>()[i];
      } else {
        constexpr double kTolerance = sizeof(T) == 2 ? 5e-2 : 1e-3;
        const double a = x.values<T>()[i];
        const double b = y.values<T>()[i];
        return a == b || (std::isnan(a) && std::isnan(b)) ||
               std::abs(a - b) <= kTolerance * (1 + std::min(std::abs(a), std::abs(b)));
      }
    });
  });
}

/// What any thread does with a batch.
class Scorer {
 public:
  Scorer(const FuncGraph& graph, const RunRows& run, const RowStream& stream,
         const std::filesystem::path& to, const ScoreOptions& options)
      : feeder(graph, stream.header(), options),
        format(to, stream.header(), options),
        run_(&run),
        header_(stream.header()),
        separator_(stream.separator()) {
    for (size_t i = 0; i < header_.size(); ++i) {
      if (Trimmed(header_[i]) != header_[i]) padded_.push_back(i);
    }
  }

  ScoredBatch Score(const RowText& text, bool checks_rows) const {
    const Record cells = CellsOf(text);
    std::vector<Row> rows;
    rows.reserve(text.lines.size());
    for (const int64_t line : text.lines) {
      rows.push_back(
          {line, std::span(cells).subspan(rows.size() * header_.size(), header_.size())});
    }
    TensorMap outputs;
    if (IsRefused([&] { outputs = (*run_)(feeder.Feed(rows)); })) FailAtFirst(rows);
    std::string header = format.Header(outputs, feeder.fixed_rows().value_or(rows.size()));
    if (checks_rows && rows.size() > 1) ExpectIndependent(rows, outputs);
    return {rows[0].line, std::ssize(rows), std::move(header),
            format.Encode(format.Body(rows, outputs))};
  }

  const Feeder feeder;
  const ResultFormat format;

 private:
  Record CellsOf(const RowText& text) const {
    Record cells;
    cells.reserve(std::min(text.lines.size() * header_.size(), text.text.size() + 1));
    Record record;
    std::string_view rest = text.text;
    for (const int64_t line : text.lines) {
      const auto place = [&](size_t column) {
        return column < header_.size() ? PlaceOfCell(line, header_[column])
                                       : fmt::format("line {}, column {}", line, column + 1);
      };
      Within([&] { return place(record.size()); }, [&] { TakeRecord(rest, separator_, record); });
      if (record.size() != header_.size()) {
        Fail("{}: the row has {} fields, but the header has {}",
             place(std::min(record.size(), header_.size())), record.size(), header_.size());
      }
      // Spaces around a column's name show that those around its fields are only layout.
      for (const size_t i : padded_) {
        if (!record[i].is_quoted) record[i].text = Trimmed(record[i].text);
      }
      cells.insert(cells.end(), record.begin(), record.end());
    }
    return cells;
  }

  /// If a model mixes rows, its scores depend on where batches happen to end. So some rows are run
  /// again among copies of themselves, which keeps the batch's size, and with that its rounding.
  void ExpectIndependent(std::span<const Row> rows, const TensorMap& together) const {
    for (const size_t i : {size_t{0}, rows.size() / 2, rows.size() - 1}) {
      const std::vector<Row> copies(rows.size(), rows[i]);
      TensorMap apart;
      if (IsRefused([&] { apart = (*run_)(feeder.Feed(copies)); })) continue;
      for (const auto& [name, output] : together) {
        if (HaveSameRow(std::get<Tensor>(output), apart[name], static_cast<int64_t>(i))) continue;
        Fail(
            "line {}: output {} depends on the other rows of its batch; score each row alone "
            "(--batch 1), or use sporadic run",
            rows[i].line, Quote(name));
      }
    }
  }

  /// Halves a refused batch until one row is left. Both halves may pass, as under a memory limit.
  [[noreturn]] void FailAtFirst(std::span<const Row> rows) const {
    const auto is_refused = [&](auto part) {
      return IsRefused([&] { (*run_)(feeder.Feed(part)); });
    };
    while (rows.size() > 1) {
      const size_t half = rows.size() / 2;
      if (is_refused(rows.first(half))) {
        rows = rows.first(half);
      } else if (is_refused(rows.subspan(half))) {
        rows = rows.subspan(half);
      } else {
        break;
      }
    }
    const TensorMap inputs = feeder.Feed(rows);  // Its own refusals have their place.
    const auto place = [&] {
      if (rows.size() > 1) return fmt::format("lines {} to {}", rows[0].line, rows.back().line);
      const std::optional<std::string> column = feeder.Blame(rows[0], *run_);
      return column ? PlaceOfCell(rows[0].line, *column) : fmt::format("line {}", rows[0].line);
    };
    Within(place, [&] { (*run_)(inputs); });
    Fail(ErrorKind::kLimit, "line {}: a run failed, but not when it was repeated", rows[0].line);
  }

  const RunRows* run_;
  std::vector<std::string> header_;
  char separator_;
  std::vector<size_t> padded_;
};

/// Outputs without rows, as far as their shapes are known.
TensorMap EmptyOutputs(const FuncGraph& graph, std::vector<std::string> names) {
  if (names.empty()) names = NamesOf(graph.outputs(), &FuncGraph::NamedValue::first);
  TensorMap outputs;
  for (const std::string& name : names) {
    const auto* dense = std::get_if<Value>(&graph.output(name));
    Shape shape = dense != nullptr ? dense->abstract().shape : Shape();
    if (shape.rank() > 0) shape[0] = 0;
    outputs.Add(
        name, Tensor::Zeros(DType::kBool, shape.rank() > 0 && shape.is_known() ? shape : Shape{0}));
  }
  return outputs;
}

/// Such a model's results cannot be compared, and follow the order of the runs.
bool DrawsNumbers(const FuncGraph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const AnfNode* node) { return IsStateful(*node); });
}

/// Scores several batches at once, and gives the bytes of the result in order.
class Scoring {
 public:
  Scoring(const FuncGraph& graph, const RunRows& run, const std::filesystem::path& from,
          const std::filesystem::path& to, const ScoreOptions& options)
      : graph_(&graph),
        options_(&options),
        stream_(from),
        scorer_(Within(fmt::format("line {}", stream_.header_line()),
                       [&] { return Scorer(graph, run, stream_, to, options); })),
        checks_rows_(!DrawsNumbers(graph)),
        // Batches take unequal times, so more of them than there are cores keep those busy.
        most_running_(DrawsNumbers(graph)   ? 1
                      : options.threads > 0 ? options.threads
                                            : 2 * UsableCores()) {}

  /// Empty at the end.
  std::string Next() {
    while (std::ssize(running_) < most_running_) {
      RowText text = stream_.Take(scorer_.feeder.fixed_rows().value_or(options_->batch));
      if (text.lines.empty()) break;
      running_.push_back(std::async(std::launch::async, &Scorer::Score, &scorer_, std::move(text),
                                    std::exchange(checks_rows_, false)));
    }
    if (running_.empty())
      return header_.empty()
                 ? Start(scorer_.format.Header(EmptyOutputs(*graph_, options_->outputs), 0))
                 : "";

    const ScoredBatch batch = running_.front().get();
    running_.pop_front();
    rows_ += batch.rows;
    if (options_->progress) options_->progress(rows_, stream_.share());
    if (header_.empty()) return Start(batch.header) + batch.bytes;
    if (batch.header != header_)
      Fail("line {}: from here on, an output has another width", batch.first_line);
    return batch.bytes;
  }

  int64_t rows() const { return rows_; }

 private:
  std::string Start(std::string header) {
    return scorer_.format.Encode(header_ = std::move(header));
  }

  const FuncGraph* graph_;
  const ScoreOptions* options_;
  RowStream stream_;
  const Scorer scorer_;
  bool checks_rows_;  // Of the next batch.
  const int64_t most_running_;
  std::string header_;
  int64_t rows_ = 0;
  std::deque<std::future<ScoredBatch>> running_;
};

}  // namespace

int64_t ScoreTable(const FuncGraph& graph, const RunRows& run, const std::filesystem::path& from,
                   const std::filesystem::path& to, const ScoreOptions& options) {
  if (options.batch < 1) Fail("a batch must have at least one row");
  if (const auto name = HasExtension(to, ".gz") ? to.stem() : to;
      !HasExtension(name, ".csv") && !HasExtension(name, ".tsv")) {
    Fail("{}: the result's name must end in .csv or .tsv, and may add .gz", to.string());
  }
  if (std::error_code absent; std::filesystem::equivalent(from, to, absent)) {
    Fail("{}: the result would replace the table", to.string());
  }
  for (const std::string& name : options.outputs) graph.output(name);
  Scoring scoring = Within(from.string(), [&] { return Scoring(graph, run, from, to, options); });

  Staging staging;
  std::exception_ptr failure;  // Kept from `Add`, which would put it down to the result's file.
  const auto next = [&]() -> std::string {
    try {
      return Within(from.string(), [&] { return scoring.Next(); });
    } catch (const Error&) {
      failure = std::current_exception();
      return "";
    }
  };
  staging.Add(to, [&](const Sink& sink) {
    for (std::string bytes = next(); !bytes.empty(); bytes = next()) sink(bytes);
  });
  if (failure) std::rethrow_exception(failure);
  staging.Commit();
  return scoring.rows();
}

}  // namespace sporadic
