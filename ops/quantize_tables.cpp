#include <sporadic/internal/combiner.h>
#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/quantized.h>
#include <sporadic/ops.h>

#include <cmath>
#include <cstring>
#include <map>
#include <ranges>

#include "dense/operand.h"

namespace sporadic {
namespace {

/// False if an element is not finite, or would not stay so.
bool QuantizeRow(RowFormat format, std::span<const float> row, uint8_t* out, TableReport& report) {
  const auto [low, high] = std::ranges::minmax(row);
  const double top = (1 << format.bits) - 1;
  const RowFormat::Grid grid{static_cast<float>((double{high} - low) / top), low};
  const auto code = [&](int64_t column) {
    const double steps = (double{row[column]} - low) / grid.step;
    return steps > 0 ? static_cast<int>(std::min(std::rint(steps), top)) : 0;
  };
  for (int64_t j = 0; j < format.cells(); ++j) {
    if (format.bits == 16) {
      const uint16_t half = Float16(row[j]).bits();
      std::memcpy(out + 2 * j, &half, sizeof half);
    } else {
      out[j] =
          static_cast<uint8_t>(code(j) | (format.bits == 4 ? code(j + format.width / 2) << 4 : 0));
    }
  }
  if (format.bits != 16) std::memcpy(out + format.cells(), &grid, sizeof grid);
  for (int64_t j = 0; j < format.width; ++j) {
    const double error = std::abs(double{format.Element(out, grid, j)} - row[j]);
    if (!std::isfinite(error)) return false;
    report.largest_error = std::max(report.largest_error, error);
    report.rms_error += error * error;
  }
  return true;
}

/// Undefined if the table is kept.
Tensor QuantizeTable(const Tensor& table, RowFormat format, TableReport& report) {
  if (format.row_bytes() >= format.width * 4)
    report.kept_because = "its rows are too short to shrink";
  if (!report.kept_because.empty()) return {};
  Tensor bytes = Tensor::Uninitialized(DType::kUInt8, {table.dim(0), format.row_bytes()});
  uint8_t* const out = bytes.mutable_values<uint8_t>().data();
  for (int64_t row = 0; row < table.dim(0); ++row) {
    const auto own = table.values<float>().subspan(row * format.width, format.width);
    if (QuantizeRow(format, own, out + row * format.row_bytes(), report)) continue;
    report.kept_because = fmt::format("row {} has a number that is too large or not finite", row);
    report.largest_error = report.rms_error = 0;
    return {};
  }
  report.rms_error = std::sqrt(report.rms_error / static_cast<double>(table.size()));
  report.bytes_after = bytes.byte_size();
  return bytes;
}

/// The input with the ids, if the node takes rows of its first one.
std::optional<size_t> IdsInputOf(const CNode& node) {
  if (node.primitive != kPrimGather) return IdsInputOfBags(node);
  const Attr& axis = node.attrs.at("axis");
  const bool takes_rows = (axis == Attr(int64_t{0}) || axis == Attr(int64_t{-2})) &&
                          node.attrs.at("batch_dims") == Attr(int64_t{0});
  return takes_rows ? std::optional<size_t>(1) : std::nullopt;
}

/// By the id of each table's node.
std::map<size_t, TableReport> FindTables(const FuncGraph& graph) {
  std::map<size_t, TableReport> tables;
  std::map<size_t, std::string> other_readers;
  for (const AnfNode* node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    for (size_t position = 0; const Value input : call->inputs | std::views::join) {
      const Abstract& x = input.abstract();
      const bool is_stored = input.node->as<ValueNode>() != nullptr || IsVariable(input);
      if (position++ > 0 || !IdsInputOf(*call)) {
        if (is_stored) other_readers.emplace(input.node->id, Describe(*call) + " reads all of it");
      } else if (is_stored && dtypes::kFloat.contains(x.dtype) && x.shape.rank() == 2 &&
                 x.shape.size() > 0 && input.node->outputs.size() == 1) {
        const int64_t bytes = x.shape.size() * SizeOf(x.dtype);
        tables[input.node->id] = {input.node->name, x.shape[0], x.shape[1], bytes, bytes};
      }
    }
  }
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value)) other_readers.emplace(part.node->id, "it is an output");
  }
  for (auto& [id, report] : tables) {
    const Value table = graph.nodes()[id]->output();
    if (other_readers.contains(id)) report.kept_because = other_readers[id];
    if (table.abstract().dtype != DType::kFloat32) report.kept_because = "it is not float32";
    if (IsVariable(table)) report.kept_because = "it is a variable; freeze the model first";
  }
  return tables;
}

void AddQuantizedLookup(const CNode& old, size_t ids_input, RowFormat format, GraphCopier& copier) {
  FuncGraph& graph = copier.target();
  std::vector<Argument> inputs = copier.InputsOf(old);
  Value ids = inputs[ids_input][0];
  Attrs attrs = old.attrs;
  Attrs reading{{"bits", format.bits}, {"width", format.width}};
  if (old.primitive == kPrimGather) {
    const CNode& rows = graph.Apply(kPrimQuantizedRows, {inputs[0], ids}, reading, old.options());
    return copier.Replace(old.output(), rows.output());
  }
  const auto named = [&](const char* part) {
    return NodeOptions{copier.FreshName(old.name + part), old.device};
  };
  if (old.primitive == kPrimSafeEmbeddingLookup) {
    reading["skips_negative"] = true;
    if (attrs.contains("default_id"))
      reading["first_id"] = std::exchange(attrs["default_id"], int64_t{0});
    if (!inputs[4].empty() && DivisorOf(attrs) != Divisor::kOne) {  // Those ids may be anything.
      const Value zero = graph.Constant(named("/zero").name, Tensor::Scalar(0.F));
      const Value none = graph.Constant(named("/none").name, ids.abstract().dtype == DType::kInt64
                                                                 ? Tensor::Scalar(int64_t{-1})
                                                                 : Tensor::Scalar(int32_t{-1}));
      const Value counts = ops::Greater(inputs[4][0], zero, named("/counts"));
      const Value kept = ops::Select(counts, ids, none, named("/kept"));
      // Reshaping refuses a single id that the weights have stretched.
      const Value shape = ops::TensorShape(ids, DType::kInt64, named("/shape"));
      ids = ops::Reshape(kept, shape, named("/ids"));
    }
  }
  const CNode& rows = graph.Apply(kPrimQuantizedRows, {inputs[0], ids}, reading, named("/rows"));
  inputs[0] = rows.output(0);
  inputs[ids_input] = rows.output(1);
  // Some lookups need all their indices in one dtype.
  for (size_t i = 1; i < inputs.size(); ++i) {
    const std::string_view variable = old.primitive->inputs[i].type.variable;
    if (variable.empty() || variable != old.primitive->inputs[ids_input].type.variable) continue;
    if (inputs[i][0].abstract().dtype != DType::kInt64)
      inputs[i] =
          graph.Apply(kPrimCast, {inputs[i]}, {{"dtype", std::string("int64")}}, named("/wide"))
              .output();
  }
  copier.Replace(old,
                 graph.Apply(old.primitive, std::move(inputs), std::move(attrs), old.options()));
}

}  // namespace

Quantized QuantizeTables(const FuncGraph& graph, int bits) {
  std::map<size_t, TableReport> tables = FindTables(graph);
  const auto is_quantized = [&](const AnfNode& node) {
    return tables.contains(node.id) && tables[node.id].kept_because.empty();
  };
  GraphCopier copier(graph);
  for (const AnfNode* node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    const auto ids_input = call != nullptr ? IdsInputOf(*call) : std::nullopt;
    if (ids_input && is_quantized(*call->inputs[0][0].node)) {
      AddQuantizedLookup(*call, *ids_input, {bits, call->inputs[0][0].abstract().shape[1]}, copier);
      continue;
    }
    Tensor bytes;
    if (is_quantized(*node)) {
      const Tensor& table = node->output().abstract().value;
      bytes = QuantizeTable(table, {bits, table.dim(1)}, tables[node->id]);
    }
    if (bytes.defined()) {
      copier.Replace(node->output(), copier.target().Constant(node->name, bytes));
    } else {
      copier.Copy(*node);
    }
  }
  const auto reports = tables | std::views::values;
  return {copier.Finish(), {reports.begin(), reports.end()}};
}

}  // namespace sporadic
