#include <sporadic/io.h>

#include <unistd.h>

#include "content_name.h"
#include "formats/npy.h"
#include "formats/zip_writer.h"
#include "graph_format.h"
#include "json_parts.h"
#include "staging.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostInlineElements = 64;

/// The members of an object.
std::string SpecToJson(const TensorSpec& spec) {
  std::string text =
      spec.layout == Layout::kDense ? "" : fmt::format(R"("layout": "{}", )", spec.layout);
  text += fmt::format(R"("dtype": "{}")", spec.dtype);
  if (spec.shape.has_rank()) text += fmt::format(R"(, "shape": [{}])", fmt::join(spec.shape, ", "));
  if (spec.layout == Layout::kCsr) {
    text += fmt::format(R"(, "index_dtype": "{}")", spec.index_dtype);
  }
  return text;
}

std::string Reference(Value value) { return JsonString(ToString(value)); }

/// A dense value as `write_part` writes it, or a sparse one as its layout and parts.
template <class Part, class WritePart>
std::string WholeToJson(const AnyLayout<Part>& whole, const WritePart& write_part) {
  if (const auto* dense = std::get_if<Part>(&whole)) return write_part(*dense);
  return fmt::format(R"({{"layout": "{}", {}}})", LayoutOf(whole), PartsToJson(whole, write_part));
}

std::string NodeToJson(const CNode& node, const BodyWriter& write_body) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const InputDef& def = node.primitive->inputs[i];
    if (def.optional && node.inputs[i].empty()) continue;
    const std::string references =
        fmt::format("{}", fmt::join(NamesOf(node.inputs[i], Reference), ", "));
    inputs.push_back(JsonString(def.name) + ": " +
                     (def.list ? "[" + references + "]" : references));
  }
  // The copies in a session's placed graph are not operators that a file could name.
  std::string text =
      fmt::format(R"({{"name": {}, "op": {}, "inputs": {{{}}})", JsonString(node.name),
                  JsonString(FindPrimitive(node.primitive->name)->name), fmt::join(inputs, ", "));
  if (!node.attrs.empty()) text += R"(, "attrs": )" + ToJson(node.attrs, write_body);
  if (!node.device.empty()) text += R"(, "device": )" + JsonString(node.device);
  return text + "}";
}

/// One item a line, between the two `brackets`.
std::string Section(std::string_view indent, std::string_view key, std::string_view brackets,
                    const std::vector<std::string>& items) {
  if (items.empty()) return fmt::format(R"({}  "{}": {})", indent, key, brackets);
  return fmt::format("{0}  \"{1}\": {2}\n{0}    {3}\n{0}  {4}", indent, key, brackets[0],
                     fmt::join(items, fmt::format(",\n{}    ", indent)), brackets[1]);
}

/// Floats may be weights, so they get a hash. A scalar is a setting, which users edit.
std::string Inline(const Tensor& tensor) {
  std::string text = ToJson(tensor);
  if (tensor.rank() == 0 || !dtypes::kFloat.contains(tensor.dtype())) return text;
  const Tensor as_read = TensorFromJson(ParseJson(text));  // Text loses a NaN's payload.
  return text.insert(text.size() - 1, fmt::format(R"(, "hash": "{}")", HashOf(as_read)));
}

/// A graph as the files that hold it.
class GraphFiles {
 public:
  /// The names of its tensor files start with `stem`.
  GraphFiles(const FuncGraph& graph, std::string stem) : stem_(std::move(stem)) {
    const auto input = [](const Parameter* parameter) {
      return JsonString(parameter->name) + ": {" + SpecToJson(parameter->spec) + "}";
    };
    const auto output = [](const FuncGraph::NamedValue& named) {
      return JsonString(named.first) + ": " + WholeToJson(named.second, Reference);
    };
    const auto [constants, variables, nodes] = ContentsOf(graph, "");
    json_ = fmt::format("{{\n  \"version\": {},\n{},\n{},\n{},\n{},\n{}\n}}\n", kGraphVersion,
                        Section("", "inputs", "{}", NamesOf(graph.inputs(), input)), constants,
                        variables, nodes,
                        Section("", "outputs", "{}", NamesOf(graph.outputs(), output)));
  }

  const std::string& json() const { return json_; }

  /// Calls `write(name, text, data)` for each tensor file, which is its text and then its data.
  template <class Write>
  void ForEachTensorFile(const Write& write) const {
    for (const auto& [name, tensor] : tensors_) {
      if (const auto& dense = std::get<Tensor>(tensor); dense.dtype() == DType::kString) {
        write(name, ToJson(dense) + "\n", "");
      } else {
        const EncodedNpy npy = EncodeNpy(dense);
        write(name, npy.header, npy.payload_bytes());
      }
    }
  }

 private:
  /// The sections of its constants, its variables and its nodes.
  std::array<std::string, 3> ContentsOf(const FuncGraph& graph, const std::string& indent) {
    const auto write_body = [&](const FuncGraph& body) {
      return BodyToJson(body, indent + "    ");
    };
    std::vector<std::string> constants;
    std::vector<std::string> variables;
    std::vector<std::string> nodes;
    for (const auto& node : graph.nodes()) {
      const std::string key = JsonString(node->name) + ": ";
      if (const auto* call = node->as<CNode>()) {
        nodes.push_back(NodeToJson(*call, write_body));
      } else if (const auto* constant = node->as<ValueNode>()) {
        constants.push_back(key + Store(constant->value));
      } else if (const auto& initial_value = node->as<Parameter>()->initial_value) {
        variables.push_back(key + Store(*initial_value));
      }
    }
    return {Section(indent, "constants", "{}", constants),
            Section(indent, "variables", "{}", variables), Section(indent, "nodes", "[]", nodes)};
  }

  std::string BodyToJson(const FuncGraph& body, const std::string& indent) {
    const auto input = [](const Parameter* parameter) {
      return fmt::format(R"({{"name": {}, {}}})", JsonString(parameter->name),
                         SpecToJson(parameter->spec));
    };
    const auto output = [](const auto& named) { return Reference(std::get<Value>(named.second)); };
    const auto [constants, no_variables, nodes] = ContentsOf(body, indent);
    return fmt::format("{{\n{},\n{},\n{},\n{}\n{}}}",
                       Section(indent, "inputs", "[]", NamesOf(body.inputs(), input)), constants,
                       nodes, Section(indent, "outputs", "[]", NamesOf(body.outputs(), output)),
                       indent);
  }

  /// A sparse value goes part by part, because reading a sparse file would sort and merge it.
  std::string Store(const AnyTensor& whole) {
    return WholeToJson(whole, [&](const Tensor& tensor) {
      if (tensor.size() <= kMostInlineElements) return Inline(tensor);
      const std::string file = ContentName(stem_, tensors_.size(), tensor);
      tensors_.Add(file, tensor);
      return fmt::format(R"({{"file": {}, "dtype": "{}", "shape": {}}})", JsonString(file),
                         tensor.dtype(), tensor.shape());
    });
  }

  std::string stem_;
  std::string json_;
  TensorMap tensors_;
};

void WriteModel(const fs::path& path, const FuncGraph& graph) {
  Staging model;
  model.Add(path, [&](const Sink& sink) {
    const GraphFiles files(graph, fs::path(kGraphMember).stem());
    ZipWriter archive(sink);
    archive.Add(kGraphMember, {files.json()});
    files.ForEachTensorFile([&](std::string_view name, std::string_view text,
                                std::string_view data) { archive.Add(name, {text, data}); });
    archive.Finish();
  });
  model.Commit();
}

/// Those of the graph file at `target`, or of one of its tensor files if that is more private.
std::optional<Permissions> PermissionsOfWeights(const fs::path& target) {
  std::optional<Permissions> narrowest = Permissions::Of(target);
  if (!narrowest || access(target.c_str(), R_OK) != 0) return narrowest;
  const auto visit = [&](int /*depth*/, Json::parse_event_t event, const Json& json) {
    if (event != Json::parse_event_t::object_end) return true;
    if (const auto file = json.find("file"); file != json.end() && file->is_string()) {
      const fs::path path = target.parent_path() / file->get<std::string>();
      std::error_code ignored;
      if (fs::is_regular_file(path, ignored)) narrowest->Narrow(Permissions::Of(path));
    }
    return false;
  };
  std::ignore = Json::parse(ReadText(*OpenFile(target)), visit, /*allow_exceptions=*/false);
  return narrowest;
}

/// The tensor files of the graph that this replaces stay: a copy of it, or a reader, may need them.
void WriteJsonAndTensorFiles(const fs::path& target, const FuncGraph& graph) {
  const GraphFiles files =
      Within(target.string(), [&] { return GraphFiles(graph, target.stem()); });
  Staging json;
  json.Add(target, [&](const Sink& sink) { sink(files.json()); });
  Staging tensors(Within(target.string(), [&] { return PermissionsOfWeights(target); }));
  files.ForEachTensorFile([&](std::string_view name, std::string_view text, std::string_view data) {
    tensors.Add(target.parent_path() / name, [&](const Sink& sink) {
      sink(text);
      sink(data);
    });
  });
  tensors.Commit();
  json.Commit();  // Last, so that not even a power cut leaves it without one of its files.
}

}  // namespace

void WriteGraph(const fs::path& path, const FuncGraph& graph) {
  const fs::path target = FollowLinks(path);
  if (HasExtension(path, kModelExtension) || HasExtension(target, kModelExtension)) {
    WriteModel(path, graph);
  } else {
    WriteJsonAndTensorFiles(target, graph);
  }
}

}  // namespace sporadic
