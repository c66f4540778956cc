#include <sporadic/io.h>

#include <fnmatch.h>

#include <fstream>
#include <set>

#include "graph_format.h"
#include "json_parts.h"
#include "layout.h"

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

size_t HashOf(const Tensor& tensor) {
  ExpectOnHost(tensor);
  const std::hash<std::string_view> hash;
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  return hash(fmt::format("{} {} {}", tensor.dtype(), tensor.shape(), hash(bytes)));
}

/// The tensor files that an earlier save to `path` made.
std::set<std::string> FilesOfSaved(const fs::path& path) {
  const std::string ending = "+([0-9])-" + std::string(16, '?') + ".@(npy|json)";
  const std::string start = path.stem().string() + ".";
  std::set<std::string> files;
  std::ifstream saved(path);
  for (std::string text; std::getline(saved, text, '"');) {
    if (text.starts_with(start) &&
        fnmatch(ending.c_str(), text.c_str() + start.size(), FNM_EXTMATCH | FNM_PATHNAME) == 0) {
      files.insert(text);
    }
  }
  return files;
}

/// A tensor file is named for its contents, so a save spoils none that the old graph needs. Those
/// go only once the new graph is in place.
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
    const std::set<std::string> earlier = FilesOfSaved(path_);
    files_.Commit();
    for (const std::string& file : earlier) {
      std::error_code ignored;  // The save has succeeded.
      if (!stored_.contains(file)) fs::remove(path_.parent_path() / file, ignored);
    }
  }

 private:
  /// A sparse value goes part by part, because reading a sparse file would sort and merge it.
  std::string Store(const AnyTensor& whole) {
    return WholeToJson(whole, [&](const Tensor& tensor) {
      if (tensor.size() <= kMostInlineElements) return ToJson(tensor);
      const std::string file =
          fmt::format("{}.{}-{:016x}.{}", path_.stem().string(), stored_.size(), HashOf(tensor),
                      tensor.dtype() == DType::kString ? "json" : "npy");
      files_.AddTensor(path_.parent_path() / file, tensor);
      stored_.insert(file);
      return fmt::format(R"({{"file": {}, "dtype": "{}", "shape": {}}})", JsonString(file),
                         tensor.dtype(), tensor.shape());
    });
  }

  fs::path path_;
  FileBatch files_;
  std::set<std::string> stored_;
};

}  // namespace

void WriteGraph(const fs::path& path, const FuncGraph& graph) { GraphWriter(path).Write(graph); }

}  // namespace sporadic
