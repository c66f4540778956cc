#pragma once

#include <sporadic/graph.h>

#include <any>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// Rules that put some nodes in the place of others. A rule must give the same results, but for
// rounding, and refuse whatever the old nodes would have refused.

namespace sporadic {

class RewriteContext;

/// A value met while a rule looks for its pattern, or nothing once the graph departs from that
/// pattern. Each question put to nothing is answered with nothing, or with no.
class SPORADIC_API Match {
 public:
  Match() = default;
  Match(const RewriteContext& context, Value value) : context_(&context), value_(value) {}

  explicit operator bool() const { return value_.defined(); }
  Value value() const { return value_; }
  /// These two throw if it is nothing.
  DType dtype() const { return value_.abstract().dtype; }
  const Shape& shape() const { return value_.abstract().shape; }
  /// The node that gives it, if that may be part of the pattern; or null.
  const CNode* node() const;

  /// Itself, if it is that output of such a node.
  Match Of(PrimitivePtr primitive, size_t output = 0) const;
  /// Itself, if its node has that attribute.
  Match With(std::string_view name, const Attr& attr) const;
  /// Itself, if the outputs of its node are read no more than this often.
  Match Used(size_t times) const;
  /// An input of its node, or an element of a list input.
  Match operator[](size_t input) const { return At(input, 0); }
  Match At(size_t input, size_t element) const;
  /// Another output of its node.
  Match Sibling(size_t output) const;
  /// The first output of each node that reads it, in graph order. Not all may be part of the
  /// pattern.
  std::vector<Match> Readers() const;

  bool Is(const Match& other) const { return *this && value_.is(other.value_); }
  /// Whether it is a constant of that rank with these elements.
  bool IsScalar(double element) const { return Holds(0, {element}); }
  bool IsVector(std::initializer_list<double> elements) const { return Holds(1, elements); }
  /// The elements, if it is a constant; or null.
  const Tensor* constant() const;

 private:
  bool Holds(int64_t rank, std::initializer_list<double> elements) const;

  const RewriteContext* context_ = nullptr;
  Value value_;
};

/// The view of a rule. It is shown each node that is still needed, from the last to the first, so
/// that the longest pattern wins. To apply, it adds nodes to the graph and calls `Replace`.
class SPORADIC_API RewriteContext {
 public:
  virtual const CNode& node() const = 0;
  FuncGraph& graph() const { return node().output().graph(); }
  /// The node's first output, from which a pattern is read backwards.
  Match result() const {
    return node().outputs[0].empty() ? Match() : Match(*this, node().output());
  }

  /// Lets all that read `old` read `replacement`, which may be an old value or a new one. `old` is
  /// an output of this node or of an earlier one that `IsOpen`. The rule is passed over if a
  /// replacement needs what it replaces.
  virtual void Replace(Value old, Value replacement) = 0;
  void Replace(Value replacement) { Replace(node().output(), replacement); }

  /// Whether a node may be part of the pattern. It is not if it comes later, is on another device,
  /// is replaced already, or is parted from this node by a stateful one. Nor is it if a kernel that
  /// was registered after the rule has taken the place of its own.
  virtual bool IsOpen(const CNode& other) const = 0;
  /// The nodes that read outputs of `other`, once for each reading; null for a graph's output.
  virtual const std::vector<const CNode*>& ReadersOf(const AnfNode& other) const = 0;

  /// What this rule keeps from one node to the next, during one walk over a graph.
  virtual std::any& memo() = 0;

 protected:
  ~RewriteContext() = default;
};

/// In the order in which a session applies them.
enum class Stage : uint8_t {
  kSimplify,  ///< Removes detours. It is repeated, with constant folding, while it finds any.
  kRaise,     ///< Puts a composite in the place of the nodes that spell it out.
  kFuse,      ///< Puts an operator of one device in the place of several nodes.
};

struct RewriteRule {
  std::string name;
  Stage stage = Stage::kSimplify;
  /// The device whose nodes it is shown, or empty for all. After `kSimplify`, a rule is passed
  /// over unless the device has a kernel for each node that it adds.
  std::string device = {};
  void (*apply)(RewriteContext&) = nullptr;
  /// Rules of a higher one are shown the whole graph first. Ours that take whole stretches of
  /// nodes have -1 or less.
  int priority = 0;
};

/// As a static object, registers a rule. Where several apply to a node, the latest wins.
struct SPORADIC_API RewriteRegistration {
  explicit RewriteRegistration(RewriteRule rule);
};

}  // namespace sporadic
