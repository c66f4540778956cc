#include <sporadic/io.h>

#include "graph_format.h"
#include "json_parts.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostInlineElements = 64;

std::string SpecToJson(const TensorSpec& spec) {
  std::string text =
      spec.layout == Layout::kDense ? "{" : fmt::format(R"({{"layout": "{}", )", spec.layout);
  text += fmt::format(R"("dtype": "{}")", spec.dtype);
  if (spec.shape.has_rank()) text += fmt::format(R"(, "shape": [{}])", fmt::join(spec.shape, ", "));
  if (spec.layout == Layout::kCsr) {
    text += fmt::format(R"(, "index_dtype": "{}")", spec.index_dtype);
  }
  return text + "}";
}

std::string Reference(Value value) { return JsonString(ToString(value)); }

/// A dense value as `write_part` writes it, or a sparse one as its layout and parts.
template <class Part, class WritePart>
std::string WholeToJson(const AnyLayout<Part>& whole, const WritePart& write_part) {
  if (const auto* dense = std::get_if<Part>(&whole)) return write_part(*dense);
  return fmt::format(R"({{"layout": "{}", {}}})", LayoutOf(whole), PartsToJson(whole, write_part));
}

std::string NodeToJson(const CNode& node) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const InputDef& def = node.primitive->inputs[i];
    const std::string references =
        fmt::format("{}", fmt::join(NamesOf(node.inputs[i], Reference), ", "));
    inputs.push_back(JsonString(def.name) + ": " +
                     (def.list ? "[" + references + "]" : references));
  }
  // The copies in a session's placed graph are not operators that a file could name.
  std::string text =
      fmt::format(R"({{"name": {}, "op": {}, "inputs": {{{}}})", JsonString(node.name),
                  JsonString(FindPrimitive(node.primitive->name)->name), fmt::join(inputs, ", "));
  if (!node.attrs.empty()) text += R"(, "attrs": )" + ToJson(node.attrs);
  if (!node.device.empty()) text += R"(, "device": )" + JsonString(node.device);
  return text + "}";
}

/// One item a line, between the two `brackets`.
std::string Section(std::string_view key, std::string_view brackets,
                    const std::vector<std::string>& items) {
  if (items.empty()) return fmt::format(R"(  "{}": {})", key, brackets);
  return fmt::format("  \"{}\": {}\n    {}\n  {}", key, brackets[0], fmt::join(items, ",\n    "),
                     brackets[1]);
}

class GraphWriter {
 public:
  explicit GraphWriter(fs::path path) : path_(std::move(path)) {}

  void Write(const FuncGraph& graph) {
    std::vector<std::string> inputs;
    std::vector<std::string> constants;
    std::vector<std::string> variables;
    std::vector<std::string> nodes;
    for (const auto& node : graph.nodes()) {
      const std::string key = JsonString(node->name) + ": ";
      if (const auto* call = node->as<CNode>()) {
        nodes.push_back(NodeToJson(*call));
      } else if (const auto* constant = node->as<ValueNode>()) {
        constants.push_back(key + Store(constant->value));
      } else if (const auto& initial_value = node->as<Parameter>()->initial_value) {
        variables.push_back(key + Store(*initial_value));
      } else {
        inputs.push_back(key + SpecToJson(node->as<Parameter>()->spec));
      }
    }
    const auto output = [](const FuncGraph::NamedValue& named) {
      return JsonString(named.first) + ": " + WholeToJson(named.second, Reference);
    };
    // The graph comes last, so that it never refers to a file that is not there yet.
    files_.AddText(
        path_, fmt::format("{{\n  \"version\": {},\n{},\n{},\n{},\n{},\n{}\n}}\n", kGraphVersion,
                           Section("inputs", "{}", inputs), Section("constants", "{}", constants),
                           Section("variables", "{}", variables), Section("nodes", "[]", nodes),
                           Section("outputs", "{}", NamesOf(graph.outputs(), output))));
    files_.Commit();
  }

 private:
  /// A sparse value goes part by part, because reading a sparse file would sort and merge it.
  std::string Store(const AnyTensor& whole) {
    return WholeToJson(whole, [&](const Tensor& tensor) {
      if (tensor.size() <= kMostInlineElements) return ToJson(tensor);
      const std::string file = fmt::format("{}.{}.{}", path_.stem().string(), file_count_++,
                                           tensor.dtype() == DType::kString ? "json" : "npy");
      files_.AddTensor(path_.parent_path() / file, tensor);
      return fmt::format(R"({{"file": {}, "dtype": "{}", "shape": {}}})", JsonString(file),
                         tensor.dtype(), tensor.shape());
    });
  }

  fs::path path_;
  FileBatch files_;
  int64_t file_count_ = 0;
};

}  // namespace

void WriteGraph(const fs::path& path, const FuncGraph& graph) { GraphWriter(path).Write(graph); }

}  // namespace sporadic
