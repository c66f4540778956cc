#include <sporadic/internal/fork.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/primitive.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace sporadic {
namespace {

// Registration runs in static initialisers, which cannot throw, so a clash is kept for the lookup.
struct Registry {
  ForkSafe<std::mutex> mutex;
  std::multimap<std::string, PrimitivePtr, std::less<>> primitives;
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

}  // namespace

bool detail::RegisterPrimitive(PrimitivePtr primitive) {
  const std::string& name = primitive->name;
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  registry.primitives.emplace(name, primitive);
  return true;
}

PrimitivePtr FindPrimitive(std::string_view name) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  const auto [first, last] = registry.primitives.equal_range(name);
  if (first == last) {
    const auto name_of = [](const auto& entry) { return entry.first; };
    FailUnknown("operator", name, NamesOf(registry.primitives, name_of));
  }
  if (std::next(first) != last) Fail("the operator {} is defined more than once", name);
  return first->second;
}

std::vector<PrimitivePtr> AllPrimitives() {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  std::vector<PrimitivePtr> all;
  all.reserve(registry.primitives.size());
  for (const auto& [name, primitive] : registry.primitives) all.push_back(primitive);
  return all;
}

Attrs CompleteAttrs(const Primitive& primitive, Attrs attrs) {
  for (const auto& [name, value] : attrs) {
    const auto def = std::ranges::find(primitive.attrs, name, &AttrDef::name);
    if (def == primitive.attrs.end()) {
      FailUnknown("attribute", name, NamesOf(primitive.attrs, &AttrDef::name));
    }
    if (static_cast<AttrType>(value.index()) != def->type) {
      Fail("attribute {} is {}; expected {}", name, ToString(value), def->type);
    }
    if (const auto* body = std::get_if<Body>(&value)) {
      Within("attribute " + name, [&] { CheckBody(*body); });
    }
  }
  for (const AttrDef& def : primitive.attrs) {
    if (def.default_value) attrs.try_emplace(def.name, *def.default_value);
    if (!def.optional && !attrs.contains(def.name)) Fail("attribute {} is missing", def.name);
  }
  return attrs;
}

std::string ToString(const Attr& attr) {
  const auto show = []<class T>(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return Quote(value);
    } else {
      return fmt::format("{}", value);
    }
  };
  const auto show_any = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Body>) {
      return std::string("a graph");
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return show(value);
    } else {
      return fmt::format("[{}]", fmt::join(NamesOf(value, show), ", "));
    }
  };
  return std::visit(show_any, attr);
}

std::string ToString(RankRange range) {
  if (range.min == range.max) return fmt::format("rank {}", range.min);
  if (range.max != RankRange().max) return fmt::format("rank {} to {}", range.min, range.max);
  return range.min == 0 ? "any rank" : fmt::format("rank {} or more", range.min);
}

std::string ToString(AttrType type) {
  constexpr std::array kNames{"bool",        "int",           "float",          "string",
                              "list of int", "list of float", "list of string", "graph"};
  return kNames.at(static_cast<size_t>(type));
}

std::string ToString(GroupKind kind) {
  return std::array{"coo", "csr", "ragged"}.at(static_cast<size_t>(kind));
}

}  // namespace sporadic
