#pragma once

#include <sporadic/dtype.h>
#include <sporadic/shape.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sporadic {

class ExpandContext;
class FuncGraph;
class GradientContext;
class InferContext;
class Tensor;

/// A graph within a node, such as that of a loop. See <sporadic/body.h>.
using Body = std::shared_ptr<const FuncGraph>;

using Attr = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>,
                          std::vector<double>, std::vector<std::string>, Body>;
using Attrs = std::map<std::string, Attr, std::less<>>;

/// In the order of `Attr`'s alternatives.
enum class AttrType : uint8_t { kBool, kInt, kFloat, kString, kInts, kFloats, kStrings, kBody };

struct AttrDef {
  std::string name;
  AttrType type = AttrType::kBool;
  std::optional<Attr> default_value = {};  ///< Without one it is required, unless `optional`.
  bool optional = false;
};

/// The dtypes that an input or output may have. Those with the same `variable` share one dtype.
struct TypeRule {
  DTypeSet allowed = dtypes::kAll;
  std::string_view variable = {};
};

struct RankRange {
  int64_t min = 0;
  int64_t max = INT64_MAX;
};
constexpr RankRange Rank(int64_t rank) { return {.min = rank, .max = rank}; }

enum class GroupKind : uint8_t { kCoo, kCsr, kRagged };

/// Makes an input or an output one part of a sparse or ragged value, which callers may give whole.
struct GroupPart {
  std::string group = {};  ///< What all its parts call that value. Empty for a tensor on its own.
  GroupKind kind = GroupKind::kCoo;
  std::string part = {};  ///< A member of `Coo` or `Csr`; if ragged, "values" or "row_splits".
};

struct InputDef {
  std::string name;
  TypeRule type = {};
  RankRange rank = {};
  bool list = false;
  /// Small, and read by inference: a shape, a size or an axis. Kernels get it in host memory.
  bool shape_like = false;
  /// Names a variable, which a stateful operator may update.
  bool resource = false;
  /// It may be left out. The node then has an empty `Argument` for it.
  bool optional = false;
  GroupPart member = {};
};

struct OutputDef {
  std::string name;
  TypeRule type = {};
  bool list = false;
  /// In host memory, as it is likely to feed a `shape_like` input. A device is waited for. Where
  /// inference gives its value, the kernel need not.
  bool on_host = false;
  /// A group that has the name of one among the inputs is that value, with these parts replaced.
  GroupPart member = {};
};

/// All that an operator means. Checks of arity, dtypes, ranks and attributes follow from it.
struct Primitive {
  std::string name;
  std::string summary;
  /// For the reference, in Markdown: what the summary leaves open, and where its peers differ.
  std::string details = {};
  std::string differences = {};
  std::vector<InputDef> inputs;
  std::vector<OutputDef> outputs;
  std::vector<AttrDef> attrs = {};
  /// It has an effect beyond its outputs: it runs in graph order, and no pass removes it.
  bool stateful = false;
  /// Gives each node of a stateful operator a tensor that lasts between runs, such as the position
  /// of a random stream. It is part of the session's state, under the node's name.
  Tensor (*initial_state)(const Attrs&) = nullptr;
  /// Its kernels call `RunBody`, so a session compiles its bodies.
  bool runs_bodies = false;
  /// A fusing rule has put it in the place of the nodes of its body. Those are compiled as they
  /// are, and an error names only the one at fault.
  bool is_its_body = false;
  /// Makes it a composite: builds it from other operators. It then needs no kernel, and neither of
  /// the two functions below. See <sporadic/composite.h>.
  void (*expand)(ExpandContext&) = nullptr;
  /// Checks what the declaration cannot, and gives the output shapes. See <sporadic/infer.h>.
  void (*infer)(InferContext&) = nullptr;
  /// Turns the gradients of a node's outputs into those of its inputs. See <sporadic/gradient.h>.
  void (*gradient)(GradientContext&) = nullptr;
  /// Why there is no such rule, though the operator takes and gives floats.
  std::string no_gradient = {};
};

/// A handle that builds its primitive on first use, so it is valid during static initialisation.
class PrimitivePtr {
 public:
  constexpr explicit PrimitivePtr(const Primitive& (*get)()) : get_(get) {}
  const Primitive& operator*() const { return get_(); }
  const Primitive* operator->() const { return &get_(); }
  bool operator==(const PrimitivePtr&) const = default;

 private:
  const Primitive& (*get_)();
};

/// Refuses an unknown name, suggesting a close one, and a name that is defined twice.
SPORADIC_API PrimitivePtr FindPrimitive(std::string_view name);
/// In order of name.
SPORADIC_API std::vector<PrimitivePtr> AllPrimitives();

SPORADIC_API std::string ToString(const Attr& attr);
SPORADIC_API std::string ToString(AttrType type);
/// "coo", "csr" or "ragged".
SPORADIC_API std::string ToString(GroupKind kind);
SPORADIC_API std::string ToString(RankRange range);

namespace detail {
SPORADIC_API bool RegisterPrimitive(PrimitivePtr primitive);
}

}  // namespace sporadic

/// Defines and registers a global primitive, in a source file:
/// `GVAR_DEF(PrimitivePtr, kPrimAbs, Primitive{.name = "Abs", ...});`
#define GVAR_DEF(Type, name, ...)                                          \
  extern constinit const Type name{+[]() -> const ::sporadic::Primitive& { \
    static const ::sporadic::Primitive definition = __VA_ARGS__;           \
    return definition;                                                     \
  }};                                                                      \
  [[maybe_unused]] static const bool name##Registered = ::sporadic::detail::RegisterPrimitive(name)
