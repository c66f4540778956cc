#include <sporadic/body.h>
#include <sporadic/internal/node.h>
#include <sporadic/io.h>

#include <algorithm>
#include <charconv>

#include "content_name.h"
#include "file.h"
#include "formats/formats.h"
#include "graph_format.h"
#include "json_parts.h"
#include "limits_in_force.h"
#include "tensor_store.h"
#include "text.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

/// The keys of an input, which a file reference may have too.
Wanted WantedFromJson(const Json& json) {
  Wanted wanted{.layout = Layout::kDense, .index_dtype = DType::kInt32};
  if (const Json* layout = FindMember(json, "layout")) wanted.layout = ParseLayout(*layout);
  if (const Json* dtype = FindMember(json, "dtype")) {
    wanted.dtype = ParseDType(AsString(*dtype, "dtype"));
  }
  if (const Json* shape = FindMember(json, "shape")) wanted.shape = ShapeFromJson(*shape);
  if (const Json* index_dtype = FindMember(json, "index_dtype")) {
    if (wanted.layout != Layout::kCsr) Fail("index_dtype is for the csr layout only");
    wanted.index_dtype = ParseDType(AsString(*index_dtype, "index_dtype"));
  }
  return wanted;
}

TensorSpec Declaration(std::string_view name, const Json& json,
                       const std::vector<std::string>& keys) {
  return Within("input " + Quote(name), [&]() -> TensorSpec {
    ExpectKeys(json, keys);
    const Wanted wanted = WantedFromJson(json);
    if (!wanted.dtype) Fail("\"dtype\" is missing");
    return {wanted.layout.value_or(Layout::kDense), *wanted.dtype, wanted.shape,
            wanted.index_dtype.value_or(DType::kInt32)};
  });
}

/// `name`, `name.part` or `name.part[element]`.
struct Reference {
  explicit Reference(std::string_view text) {
    const size_t bracket = std::min(text.find('['), text.size());
    const size_t dot = std::min(text.find('.'), bracket);
    name = text.substr(0, dot);
    if (dot < bracket) part = text.substr(dot + 1, bracket - dot - 1);
    if (bracket == text.size()) return;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + bracket + 1, end, element.emplace());
    if (error != std::errc() || std::string_view(stop, end) != "]" || !part) {
      Fail("{} is not a reference; expected name, name.part or name.output[2]", Excerpt(text));
    }
  }

  std::string_view name;
  std::optional<std::string_view> part;
  std::optional<size_t> element;
};

/// What a graph shares with all the bodies within it.
struct GraphSource {
  TensorStore store;
  int64_t nodes = 0;
  int64_t list_tensors = 0;
};

class GraphReader {
 public:
  GraphReader(const Json& document, GraphSource& source, int depth = 0)
      : document_(&document), source_(&source), depth_(depth) {}

  FuncGraph Read() && {
    AsObject(*document_, "the graph");
    // A later version may have keys that this one does not know, so it is told first.
    if (const Json* version = FindMember(*document_, "version");
        version != nullptr && AsInteger(*version, "version") != kGraphVersion) {
      Fail("the graph has version {}, and this release reads version {}", Sketch(*version),
           kGraphVersion);
    }
    ExpectKeys(*document_, {"version", "inputs", "constants", "variables", "nodes", "outputs"});
    Member(*document_, "version");
    CountNodes(Section("inputs").size() + Section("variables").size());
    for (const auto& [name, json] : Section("inputs")) {
      graph_.Input(name, Declaration(name, json, {"layout", "dtype", "shape", "index_dtype"}));
    }
    ReadContents();
    for (const auto& [name, json] : AsObject(Member(*document_, "outputs"), "outputs")) {
      graph_.Output(name, Output(name, json));
    }
    return std::move(graph_);
  }

  /// Its inputs and outputs go by position, so they are arrays, which no tool reorders.
  Body ReadBody() && {
    if (depth_ > kDeepestBody) {
      Fail(ErrorKind::kLimit, "bodies are nested more than {} deep", kDeepestBody);
    }
    AsObject(*document_, "a body");
    ExpectKeys(*document_, {"inputs", "constants", "nodes", "outputs"});
    const Json::array_t& inputs = AsArray(Member(*document_, "inputs"), "inputs");
    CountNodes(inputs.size());
    for (const Json& json : inputs) {
      AsObject(json, "an input");
      const std::string& name = AsString(Member(json, "name"), "an input's name");
      graph_.Input(name, Declaration(name, json, {"name", "dtype", "shape"}));
    }
    ReadContents();
    for (const Json& json : AsArray(Member(*document_, "outputs"), "outputs")) {
      const std::string position = std::to_string(graph_.outputs().size());
      graph_.Output(position, Within("output " + position, [&] { return Resolve(json); }));
    }
    return std::make_shared<FuncGraph>(std::move(graph_));
  }

 private:
  const Json::object_t& Section(std::string_view key) const {
    static const Json::object_t empty;
    const Json* section = FindMember(*document_, key);
    return section != nullptr ? AsObject(*section, key) : empty;
  }

  /// Counts these, and the constants and nodes.
  void CountNodes(size_t parameters) const {
    source_->nodes += static_cast<int64_t>(parameters + Section("constants").size() +
                                           AsArray(Member(*document_, "nodes"), "nodes").size());
    if (const int64_t limit = LimitsInForce::Current().nodes; source_->nodes > limit) {
      Fail(ErrorKind::kLimit,
           "the graph has {} inputs, constants, variables and nodes; the limit is {}",
           source_->nodes, limit);
    }
  }

  void ReadContents() {
    for (const auto& [name, json] : Section("constants")) {
      ExpectName(name);
      graph_.Constant(name, Stored("constant", name, json));
    }
    for (const auto& [name, json] : Section("variables")) {
      graph_.Variable(name, Stored("variable", name, json));
    }
    for (size_t i = 0; const Json& node : Member(*document_, "nodes")) AddNode(node, i++);
  }

  /// In C++ an empty name asks for a generated one, to which nothing in a file could refer.
  static void ExpectName(std::string_view name) {
    if (name.empty()) Fail("a name cannot be empty");
  }

  AnyTensor FromFile(const Json& json) const {
    ExpectKeys(json, {"file", "layout", "dtype", "shape", "index_dtype"});
    const std::string& name = AsString(Member(json, "file"), "file");
    const Wanted wanted = WantedFromJson(json);
    const StoredFile file = source_->store(name);
    return Within(file.place, [&] {
      const AnyTensor contents = DecodeTensorFile(file.open(), file.name, wanted);
      // A save states both. Without them, a name of its form is the author's own.
      if (wanted.dtype && wanted.shape.has_rank())
        ExpectNamedContents(name, contents, *wanted.dtype);
      return Convert(contents, wanted);
    });
  }

  Tensor StoredDense(const Json& json) const {
    ExpectKeys(json, {"file", "dtype", "shape", "data", "hash"});
    if (json.contains("file")) return std::get<Tensor>(FromFile(json));
    const Json* const hash = FindMember(json, "hash");
    if (hash == nullptr) return TensorFromJson(json);
    Json plain = json;
    plain.erase("hash");
    Tensor tensor = TensorFromJson(plain);
    if (HashOf(tensor) == AsString(*hash, "hash")) return tensor;
    Fail(R"(it is damaged: it does not match its "hash". If you changed it, remove that key)");
  }

  AnyTensor Stored(const std::string& kind, std::string_view name, const Json& json) const {
    return Within(kind + " " + Quote(name), [&]() -> AnyTensor {
      if (json.contains("file")) return FromFile(json);
      const Layout layout = LayoutOfJson(json);
      if (layout == Layout::kDense) return StoredDense(json);
      return PartsFromJson(json, layout, [&](const Json& part) { return StoredDense(part); });
    });
  }

  const AnfNode& Find(std::string_view name) const {
    if (const AnfNode* node = graph_.Find(name)) return *node;
    for (const Json& node : Member(*document_, "nodes")) {
      if (const Json* later = FindMember(node, "name"); later != nullptr && *later == name) {
        Fail("{} is not an earlier node; a node can use only those before it", Quote(name));
      }
    }
    FailUnknown("name", name, NamesOf(graph_.nodes(), [](const auto& node) { return node->name; }));
  }

  Value Resolve(const Json& json) const {
    const Reference reference(AsString(json, "the reference"));
    const AnfNode& node = Find(reference.name);
    std::vector<std::string> parts = OutputNames(node);
    size_t output = 0;
    if (reference.part) {
      std::erase(parts, "");
      if (parts.empty())
        Fail("{} has no parts, so {} is not one", Quote(node.name), Excerpt(*reference.part));
      output = std::ranges::find(parts, *reference.part) - parts.begin();
      if (output == parts.size()) {
        Within(Quote(node.name), [&] { FailUnknown("part", *reference.part, parts); });
      }
    } else if (parts.size() != 1) {
      if (parts.empty()) Fail("{} has no output", Quote(node.name));
      Fail("{} has several parts; name one of them: {}", Quote(node.name), Alternatives(parts));
    }
    const size_t length = node.outputs[output].size();
    if (!IsList(node, output)) {
      if (reference.element) Fail("{}.{} is not a list", Escaped(node.name), parts[output]);
    } else if (reference.element.value_or(length) >= length) {
      Fail("{0}.{1} is a list of {2}; name an element, as in {0}.{1}[0]", Escaped(node.name),
           parts[output], length);
    }
    return {.node = &node, .output = output, .element = reference.element.value_or(0)};
  }

  /// As `Resolve`, but the bare name of a sparse input, constant or variable gives all its parts.
  AnyValue ResolveWhole(const Json& json) const {
    const AnfNode* node = graph_.Find(AsString(json, "the reference"));
    if (node == nullptr || node->as<CNode>() != nullptr) return Resolve(json);
    const auto* constant = node->as<ValueNode>();
    const Layout layout =
        constant != nullptr ? LayoutOf(constant->value) : node->as<Parameter>()->spec.layout;
    std::vector<Value> parts(node->outputs.size());
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = node->output(i);
    return FromParts(layout, std::move(parts));
  }

  std::vector<Argument> Arguments(const Json& json, const Primitive& primitive) const {
    AsObject(json, "inputs");
    ExpectKeys(json, NamesOf(primitive.inputs, &InputDef::name), "input");
    std::vector<Argument> arguments;
    for (const InputDef& def : primitive.inputs) {
      const Json* given = FindMember(json, def.name);
      Argument& argument = arguments.emplace_back();
      if (given == nullptr && def.optional) continue;
      if (given == nullptr) Fail("input {} is missing", Quote(def.name));
      Within([&] { return "input " + Quote(def.name); },
             [&] {
               if (!def.list) return argument.push_back(Resolve(*given));
               for (const Json& element : AsArray(*given, "the list")) {
                 argument.push_back(Resolve(element));
               }
             });
    }
    return arguments;
  }

  void AddNode(const Json& json, size_t position) {
    NodeOptions options;
    Within([&] { return fmt::format("nodes[{}]", position); },
           [&] {
             ExpectKeys(json, {"name", "op", "inputs", "attrs", "device"});
             options.name = AsString(Member(json, "name"), "name");
             ExpectName(options.name);
           });
    const PrimitivePtr primitive =
        Within([&] { return "node " + Quote(options.name); },
               [&] { return FindPrimitive(AsString(Member(json, "op"), "op")); });
    std::vector<Argument> arguments;
    Attrs attrs;
    Within([&] { return Describe(options.name, *primitive); },
           [&] {
             arguments = Arguments(Member(json, "inputs"), *primitive);
             if (const Json* given = FindMember(json, "attrs")) {
               attrs = AttrsFromJson(*given, *primitive, [&](const Json& body) {
                 return GraphReader(body, *source_, depth_ + 1).ReadBody();
               });
             }
             if (const Json* device = FindMember(json, "device")) {
               options.device = AsString(*device, "device");
             }
           });
    CountLists(graph_.Apply(primitive, std::move(arguments), std::move(attrs), std::move(options)));
  }

  /// A short attribute can ask for a long list, each of whose tensors costs as much as a node.
  void CountLists(const CNode& node) {
    for (size_t output = 0; output < node.outputs.size(); ++output) {
      if (IsList(node, output)) source_->list_tensors += std::ssize(node.outputs[output]);
    }
    if (const int64_t limit = LimitsInForce::Current().nodes; source_->list_tensors > limit) {
      Fail(ErrorKind::kLimit,
           "{}: the graph's list outputs have {} tensors so far; the limit is {}, as for nodes",
           Describe(node.name, *node.primitive), source_->list_tensors, limit);
    }
  }

  AnyValue Output(std::string_view name, const Json& json) const {
    return Within("output " + Quote(name), [&]() -> AnyValue {
      if (!json.is_object()) return ResolveWhole(json);
      const Layout layout = ParseLayout(Member(json, "layout"));
      if (layout == Layout::kDense) Fail("a dense output is a plain reference, not an object");
      return PartsFromJson(json, layout, [&](const Json& part) { return Resolve(part); });
    });
  }

  const Json* document_;
  GraphSource* source_;
  int depth_;
  FuncGraph graph_;
};

FuncGraph GraphFromJson(const Json& document, TensorStore store) {
  GraphSource source{std::move(store)};
  return GraphReader(document, source).Read();
}

/// The contents decide, since a link or a pipe may have any name.
bool IsModel(const Source& source, const fs::path& path) {
  return source.StartsWith("PK") ||
         (HasExtension(path, kModelExtension) && !source.StartsWith("{"));
}

FuncGraph ReadModel(Source& source) {
  const ZipReader archive(source, "a .sporadic file");
  const Json document = Within("member " + Quote(kGraphMember),
                               [&] { return ParseJson(ReadText(*archive.Open(kGraphMember))); });
  return GraphFromJson(document, StoreOfArchive(archive));
}

}  // namespace

Body BodyFromJson(const Json& json) {
  GraphSource source{[](const std::string&) -> StoredFile { Fail("no file can be named here"); }};
  return GraphReader(json, source, 1).ReadBody();
}

FuncGraph ParseGraph(std::string_view json, const fs::path& folder, const ReadLimits& limits) {
  const LimitsInForce in_force(limits);
  return GraphFromJson(ParseJson(json), StoreOfFolders({folder.empty() ? "." : folder}));
}

FuncGraph ReadGraph(const fs::path& path, const ReadLimits& limits) {
  return Within(path.string(), [&] {
    const LimitsInForce in_force(limits);
    // Links are followed once, so that one that changes meanwhile cannot mix two models.
    const fs::path named = InRealFolder(path);
    const fs::path target = FollowLinks(named);
    std::error_code ignored;  // The link to a pipe, such as /dev/stdin, leads to no path.
    const auto source = OpenFile(fs::exists(target, ignored) ? target : path);
    if (IsModel(*source, path)) return ReadModel(*source);
    const Json document = ParseJson(ReadText(*source));
    return GraphFromJson(document, StoreOfFolders({named.parent_path(), target.parent_path()}));
  });
}

}  // namespace sporadic
