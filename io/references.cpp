#include "references.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <charconv>

#include "text.h"

namespace sporadic {
namespace {

/// `name` or `name.part`, perhaps with `[element]`.
struct Reference {
  explicit Reference(std::string_view text) {
    const size_t bracket = std::min(text.find('['), text.size());
    const size_t dot = std::min(text.find('.'), bracket);
    name = text.substr(0, dot);
    if (dot < bracket) part = text.substr(dot + 1, bracket - dot - 1);
    if (bracket == text.size()) return;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + bracket + 1, end, element.emplace());
    if (error != std::errc() || std::string_view(stop, end) != "]") {
      Fail("{} is not a reference; expected name, name.part or name.output[2]", Excerpt(text));
    }
  }

  std::string_view name;
  std::optional<std::string_view> part;
  std::optional<size_t> element;
};

bool IsSparsePart(const GroupPart& member) {
  return !member.group.empty() && member.kind != GroupKind::kRagged;
}

Layout LayoutOf(const GroupPart& member) {
  return member.kind == GroupKind::kCoo ? Layout::kCoo : Layout::kCsr;
}

size_t PositionOf(const GroupPart& member) {
  const std::vector<std::string>& names = PartNames(LayoutOf(member));
  const auto found = std::ranges::find(names, member.part);
  if (found == names.end())
    Fail("input {} needs the part {}, which a {} value lacks", Quote(member.group), member.part,
         LayoutOf(member));
  return found - names.begin();
}

Value PartFor(const InputDef& def, const AnyValue& whole) {
  std::vector<Value> parts = PartsOf(whole);
  parts.resize(PartNames(LayoutOf(whole)).size());
  const Value part = parts[PositionOf(def.member)];
  if (part.defined()) return part;
  Fail("input {} has no {}, since the node that made it got only some parts",
       Quote(def.member.group), def.member.part);
}

[[noreturn]] void FailAsDense(const InputDef& first, const Json& given) {
  Fail("input {} is {}, which is not {}", Quote(first.member.group), Sketch(given),
       first.list ? "an array of sparse values" : "a sparse value");
}

/// The first sparse value among the outputs of `node`, or the list of them. Parts that it lacks are
/// those of the input group of the same name.
std::vector<AnyValue> SparseResultOf(const CNode& node, const References::Inputs& inputs) {
  const Primitive& primitive = *node.primitive;
  const auto first = std::ranges::find_if(primitive.outputs, IsSparsePart, &OutputDef::member);
  if (first == primitive.outputs.end()) return {};
  const std::string& group = first->member.group;
  const Layout layout = LayoutOf(first->member);
  if (std::ranges::count(PartNames(layout), first->member.part) == 0) return {};
  std::vector<Value> parts;
  if (const auto whole = inputs.wholes.find(group); whole != inputs.wholes.end())
    parts = PartsOf(whole->second);
  parts.resize(PartNames(layout).size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const GroupPart& member = primitive.inputs[i].member;
    if (member.group == group && member.kind == first->member.kind && node.inputs[i].size() == 1)
      parts[PositionOf(member)] = node.inputs[i][0];
  }
  std::vector<AnyValue> results;
  for (size_t element = 0; element < node.outputs[first - primitive.outputs.begin()].size();
       ++element) {
    for (size_t i = 0; i < primitive.outputs.size(); ++i) {
      const GroupPart& member = primitive.outputs[i].member;
      if (member.group == group) parts[PositionOf(member)] = {&node, i, element};
    }
    results.push_back(FromParts(layout, parts));
  }
  return results;
}

/// The dtype that holds all of a number, a bool, or nested arrays of them.
DType DTypeOfLiteral(const Json& json) {
  DType dtype = DType::kBool;
  for (std::vector<const Json*> open{&json}; !open.empty();) {
    const Json& next = *open.back();
    open.pop_back();
    if (next.is_array()) {
      for (const Json& element : next) open.push_back(&element);
    } else if (next.is_number()) {
      const bool is_huge = next.is_number_unsigned() && next.get<uint64_t>() > INT64_MAX;
      dtype = std::max(dtype, next.is_number_float() ? DType::kFloat64
                              : is_huge              ? DType::kUInt64
                                                     : DType::kInt64);
    } else if (!next.is_boolean()) {
      Fail("got {}; expected {}", Sketch(next),
           &next == &json ? "a reference, a number, a bool or an array"
                          : "only numbers or bools in this array; a Stack node joins references");
    }
  }
  return dtype;
}

}  // namespace

const AnfNode& References::Find(std::string_view name) const {
  if (const AnfNode* node = graph_->Find(name)) return *node;
  for (const Json& node : Member(*document_, "nodes")) {
    if (const Json* later = FindMember(node, "name"); later != nullptr && *later == name) {
      Fail("{} is not an earlier node; a node can use only those before it", Quote(name));
    }
  }
  FailUnknown("name", name, NamesOf(graph_->nodes(), [](const auto& node) { return node->name; }));
}

Value References::Resolve(const Json& json) const {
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

std::optional<AnyValue> References::WholeOf(const Json& json) const {
  if (!json.is_string()) return std::nullopt;
  const Reference reference(AsString(json, "the reference"));
  if (reference.part) return std::nullopt;
  const AnfNode& node = Find(reference.name);
  if (node.as<CNode>() == nullptr && node.outputs.size() > 1 && !reference.element) {
    return FromParts(PartsOfNode(node));
  }
  const auto found = sparse_results_.find(&node);
  if (found == sparse_results_.end()) return std::nullopt;
  const std::vector<AnyValue>& results = found->second;
  if (reference.element.value_or(results.size() - 1) >= results.size() ||
      (!reference.element && results.size() > 1)) {
    Fail("{} has {} sparse results; name one, as in {}[0]", Quote(node.name), results.size(),
         Escaped(node.name));
  }
  return results[reference.element.value_or(0)];
}

AnyValue References::ResolveOutput(const Json& json) const {
  const AnfNode& node = Find(Reference(AsString(json, "the reference")).name);
  const std::optional<AnyValue> whole = node.outputs.size() > 1 ? WholeOf(json) : std::nullopt;
  return whole ? *whole : Resolve(json);
}

bool References::GiveWhole(const Json& json, const Primitive& primitive, const InputDef& first,
                           Inputs& inputs) const {
  const std::string& group = first.member.group;
  if (first.list && !json.is_array()) return false;
  std::vector<AnyValue> wholes;
  for (const Json& given : first.list ? std::span(AsArray(json, "it")) : std::span(&json, 1)) {
    const auto whole = Within("input " + Quote(group), [&] { return WholeOf(given); });
    if (!whole) return false;
    if (LayoutOf(*whole) != LayoutOf(first.member))
      Fail("input {}: got a {} value; expected {}", Quote(group), LayoutOf(*whole),
           LayoutOf(first.member));
    wholes.push_back(*whole);
  }
  if (!first.list) inputs.wholes[group] = wholes[0];
  for (size_t i = 0; i < primitive.inputs.size(); ++i) {
    const InputDef& def = primitive.inputs[i];
    if (def.member.group != group) continue;
    if (inputs.is_given[i]) continue;  // A part that is named replaces that of the whole.
    inputs.is_given[i] = true;
    for (const AnyValue& whole : wholes) inputs.arguments[i].emplace_back(PartFor(def, whole));
  }
  return true;
}

ArgumentLike References::ArgumentOf(const Json& json, const InputDef& def) const {
  const auto one = [&](const Json& given) -> ValueLike {
    if (given.is_string()) return Resolve(given);
    const std::string dtype = ToString(DTypeOfLiteral(given));
    return ValueLike::Literal(TensorFromJson(Json::object({{"dtype", dtype}, {"data", given}})));
  };
  const auto all = [&] {
    ArgumentLike argument;
    if (json.is_null() && def.optional) return argument;
    if (!def.list) return ArgumentLike(one(json));
    for (const Json& element : AsArray(json, "the list")) argument.push_back(one(element));
    return argument;
  };
  return Within([&] { return "input " + Quote(def.name); }, all);
}

void References::GiveByName(const Json& json, const Primitive& primitive, Inputs& inputs) const {
  const std::vector<InputDef>& defs = primitive.inputs;
  std::vector<std::string> names = NamesOf(defs, &InputDef::name);
  for (const InputDef& def : defs) {
    if (IsSparsePart(def.member) && std::ranges::count(names, def.member.group) == 0)
      names.push_back(def.member.group);
  }
  ExpectKeys(json, names, "input");
  for (size_t i = 0; i < defs.size(); ++i) {
    if (const Json* given = FindMember(json, defs[i].name)) {
      inputs.arguments[i] = ArgumentOf(*given, defs[i]);
      inputs.is_given[i] = true;
    }
  }
  for (const std::string& group : std::span(names).subspan(defs.size())) {
    const auto first =
        std::ranges::find(defs, group, [](const InputDef& def) { return def.member.group; });
    if (const Json* given = FindMember(json, group);
        given != nullptr && !GiveWhole(*given, primitive, *first, inputs))
      FailAsDense(*first, *given);
  }
}

void References::GiveByPosition(const Json& json, const Primitive& primitive,
                                Inputs& inputs) const {
  const std::vector<InputDef>& defs = primitive.inputs;
  size_t next = 0;
  for (size_t position = 0; position < json.size(); ++position) {
    if (next == defs.size())
      Fail("inputs has {} elements, but the first {} give all of {}", json.size(), position,
           fmt::join(NamesOf(defs, &InputDef::name), ", "));
    const InputDef& def = defs[next];
    const auto is_of_group = [&](const InputDef& other) {
      return other.member.group == def.member.group;
    };
    const bool starts_group =
        IsSparsePart(def.member) && &*std::ranges::find_if(defs, is_of_group) == &def;
    // An empty array may be the first of several lists of parts.
    const bool is_part =
        json[position] == Json::array() && json.size() - position >= defs.size() - next;
    if (starts_group && !is_part && GiveWhole(json[position], primitive, def, inputs)) {
      while (next < defs.size() && is_of_group(defs[next])) ++next;
    } else {
      if (starts_group && !def.optional &&
          json.size() - position < static_cast<size_t>(std::ranges::count_if(defs, is_of_group)))
        FailAsDense(def, json[position]);
      inputs.arguments[next] = ArgumentOf(json[position], def);
      inputs.is_given[next++] = true;
    }
  }
}

References::Inputs References::InputsOf(const Json& json, const Primitive& primitive) const {
  const std::vector<InputDef>& defs = primitive.inputs;
  Inputs inputs{std::vector<ArgumentLike>(defs.size()), std::vector<bool>(defs.size()), {}};
  if (!json.is_structured()) Fail("inputs is {}; expected an object or an array", Sketch(json));
  json.is_array() ? GiveByPosition(json, primitive, inputs) : GiveByName(json, primitive, inputs);
  for (size_t i = 0; i < defs.size(); ++i) {
    if (!inputs.is_given[i] && !defs[i].optional) Fail("input {} is missing", Quote(defs[i].name));
  }
  return inputs;
}

bool References::IsTaken(const std::string& name) {
  if (node_names_.empty()) {
    for (const Json& node : Member(*document_, "nodes")) {
      const Json* const own = FindMember(node, "name");
      if (own != nullptr && own->is_string()) node_names_.insert(own->get<std::string>());
    }
  }
  return node_names_.contains(name) || graph_->Find(name) != nullptr;
}

const CNode& References::Apply(PrimitivePtr primitive, const Inputs& inputs, Attrs attrs,
                               NodeOptions options) {
  const auto name_literal = [this, node = options.name](const InputDef& def) {
    return UniqueName(node + "_" + def.name, graph_->nodes().size(),
                      [&](const std::string& name) { return IsTaken(name); });
  };
  const CNode& node = LiteralNodes::Apply(*graph_, primitive, inputs.arguments, std::move(attrs),
                                          std::move(options), name_literal);
  if (auto results = SparseResultOf(node, inputs); !results.empty())
    sparse_results_[&node] = std::move(results);
  return node;
}

}  // namespace sporadic
