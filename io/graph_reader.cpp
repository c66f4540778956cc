#include <sporadic/body.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/pages.h>
#include <sporadic/io.h>

#include "content_name.h"
#include "file.h"
#include "formats/formats.h"
#include "graph_format.h"
#include "json_parts.h"
#include "limits_in_force.h"
#include "references.h"
#include "tensor_store.h"
#include "text.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

/// The keys of an input, which a file reference may have too.
PartialSpec WantedFromJson(const Json& json) {
  PartialSpec wanted{.layout = Layout::kDense, .index_dtype = DType::kInt32};
  if (const Json* layout = FindMember(json, "layout"))
    wanted.layout = ParseLayout(AsString(*layout, "layout"));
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
    const PartialSpec wanted = WantedFromJson(json);
    if (!wanted.dtype) Fail("\"dtype\" is missing");
    return {wanted.layout.value_or(Layout::kDense), *wanted.dtype, wanted.shape,
            wanted.index_dtype.value_or(DType::kInt32)};
  });
}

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
    ExpectKeys(*document_,
               {"$schema", "version", "inputs", "constants", "variables", "nodes", "outputs"});
    Member(*document_, "version");
    if (const Json* schema = FindMember(*document_, "$schema")) AsString(*schema, "$schema");
    CountNodes(Section("inputs").size() + Section("variables").size() + SizeOfContents());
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
    CountNodes(inputs.size() + SizeOfContents());
    for (const Json& json : inputs) {
      AsObject(json, "an input");
      const std::string& name = AsString(Member(json, "name"), "an input's name");
      graph_.Input(name, Declaration(name, json, {"name", "dtype", "shape"}));
    }
    ReadContents();
    for (const Json& json : AsArray(Member(*document_, "outputs"), "outputs")) {
      const std::string position = std::to_string(graph_.outputs().size());
      graph_.Output(position,
                    Within("output " + position, [&] { return references_.Resolve(json); }));
    }
    return std::make_shared<FuncGraph>(std::move(graph_));
  }

 private:
  const Json::object_t& Section(std::string_view key) const {
    static const Json::object_t empty;
    const Json* section = FindMember(*document_, key);
    return section != nullptr ? AsObject(*section, key) : empty;
  }

  void CountNodes(size_t count) const {
    source_->nodes += static_cast<int64_t>(count);
    if (const int64_t limit = LimitsInForce::Current().nodes; source_->nodes > limit) {
      Fail(ErrorKind::kLimit,
           "the graph has {} inputs, constants, variables and nodes; the limit is {}",
           source_->nodes, limit);
    }
  }

  size_t SizeOfContents() const {
    return Section("constants").size() + AsArray(Member(*document_, "nodes"), "nodes").size();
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
    const PartialSpec wanted = WantedFromJson(json);
    const StoredFile file = source_->store(name);
    return Within(file.place, [&] {
      const AnyTensor contents = DecodeTensorFile(file.open(), file.name, wanted);
      // A save states both. Without them, a name of its form is the author's own.
      if (wanted.dtype && wanted.shape.has_rank())
        ExpectNamedContents(name, contents, *wanted.dtype);
      // The checks have brought in every page, which would count as this process's own.
      if (const auto* dense = std::get_if<Tensor>(&contents);
          dense != nullptr && IsMapped(dense->data()))
        DropPages(const_cast<void*>(dense->data()), dense->byte_size());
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
    References::Inputs inputs;
    Attrs attrs;
    Within([&] { return Describe(options.name, *primitive); },
           [&] {
             inputs = references_.InputsOf(Member(json, "inputs"), *primitive);
             if (const Json* given = FindMember(json, "attrs")) {
               attrs = AttrsFromJson(*given, *primitive, [&](const Json& body) {
                 return GraphReader(body, *source_, depth_ + 1).ReadBody();
               });
             }
             if (const Json* device = FindMember(json, "device")) {
               options.device = AsString(*device, "device");
             }
           });
    const size_t before = graph_.nodes().size();
    CountLists(references_.Apply(primitive, inputs, std::move(attrs), std::move(options)));
    CountNodes(graph_.nodes().size() - before - 1);  // The constants of its literals.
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
      if (!json.is_object()) return references_.ResolveOutput(json);
      const Layout layout = ParseLayout(AsString(Member(json, "layout"), "layout"));
      if (layout == Layout::kDense) Fail("a dense output is a plain reference, not an object");
      return PartsFromJson(json, layout,
                           [&](const Json& part) { return references_.Resolve(part); });
    });
  }

  const Json* document_;
  GraphSource* source_;
  int depth_;
  FuncGraph graph_;
  References references_{graph_, *document_};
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
