#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

#include <algorithm>

#include "gradient/dependence.h"
#include "gradient/rule.h"

namespace sporadic {

/// One walk from a value back to some sources, which applies the rule of each node between them.
class Backpropagation final : public GradientContext {
 public:
  static std::vector<Gradient> Run(Value of, const std::vector<Value>& wrt, bool by_rows) {
    FuncGraph& graph = of.graph();
    const auto expect_float = [&](Value value) {
      graph.ExpectOwn(value, "a value to differentiate for");
      if (dtypes::kFloat.contains(value.abstract().dtype)) return;
      Fail("{} is {}; only real floats have gradients", Quote(ToString(value)),
           value.abstract().dtype);
    };
    expect_float(of);
    std::ranges::for_each(wrt, expect_float);

    const size_t first_added = graph.nodes().size();
    try {
      std::vector<Gradient> gradients = Backpropagation(graph, wrt).Walk(of, wrt, by_rows);
      std::vector<Value> kept;
      for (const auto& [values, rows] : gradients) {
        kept.push_back(values);
        if (rows.defined()) kept.push_back(rows);
      }
      graph.Prune(first_added, kept);
      return gradients;
    } catch (...) {
      graph.Prune(first_added, {});
      throw;
    }
  }

  const CNode& node() const override { return *node_; }

  Value grad(Value output) override {
    const auto found = terms_.find(output);
    return found == terms_.end() ? ZerosLike(output) : Dense(output, found->second);
  }

  void Add(Value input, Value term) override {
    if (Terms* terms = TermsFor(input)) Accumulate(terms->dense, term, input);
  }

  void AddToRows(Value table, Value ids, RowTerm term) override {
    if (Terms* terms = TermsFor(table)) terms->reads.push_back({ids, std::move(term)});
  }

 private:
  struct Read {
    Value ids;
    RowTerm term;
  };

  /// What the gradient of one value is the sum of.
  struct Terms {
    Value dense;
    std::vector<Read> reads;
    const CNode* last_giver = nullptr;
  };

  Backpropagation(const FuncGraph& graph, const std::vector<Value>& wrt) : dependence_(graph, wrt) {
    for (const AnfNode* node : graph.nodes()) {
      const auto* call = node->as<CNode>();
      if (call == nullptr) continue;
      for (const Value variable : UpdatedBy(*call)) last_updates_[variable] = call;
    }
  }

  std::vector<Gradient> Walk(Value of, const std::vector<Value>& wrt, bool by_rows) {
    // By reading its shape, the gradient keeps `of` from being dropped with all its checks.
    if (dependence_.Includes(of))
      terms_[of].dense = ops::BroadcastTo(Number(of, 1), ops::TensorShape(of));
    for (size_t id = of.node->id + 1; id-- > 0;) {
      node_ = of.graph().nodes()[id]->as<CNode>();
      if (node_ == nullptr || !dependence_.IncludesAnInput(*node_) || !HasGradient(*node_))
        continue;
      Within([&] { return "the gradient of " + Describe(*node_); }, [&] { ApplyRule(); });
    }
    const auto missing = std::ranges::find_if(wrt, [&](Value x) { return !terms_.contains(x); });
    if (missing != wrt.end()) {
      Fail("{} has no gradient for {}: {}", Quote(ToString(of)), Quote(ToString(*missing)),
           WhyUnreached(of, *missing));
    }
    std::vector<Gradient> gradients;
    for (const Value source : wrt) {
      Terms& terms = terms_[source];
      gradients.push_back(by_rows && !terms.dense.defined() ? TouchedRows(source, terms.reads)
                                                            : Gradient{Dense(source, terms)});
    }
    return gradients;
  }

  bool HasGradient(const CNode& node) const {
    const auto next = terms_.lower_bound(node.output());
    return next != terms_.end() && next->first.node == &node;
  }

  void ApplyRule() {
    const Primitive& primitive = *node_->primitive;
    if (node_->primitive == kPrimStopGradient) return;  // Its result is itself asked for.
    if (primitive.gradient == nullptr) {
      Fail("there is none, as {}",
           primitive.no_gradient.empty() ? "the operator has no rule" : primitive.no_gradient);
    }
    primitive.gradient(*this);
    for (size_t index = 0; index < node_->inputs.size(); ++index) {
      for (const Value input : node_->inputs[index]) {
        ExpectUnchanged(input);
        if (!dependence_.Includes(input) || terms_[input].last_giver == node_) continue;
        Fail("there is none for its input {}", primitive.inputs[index].name);
      }
    }
  }

  /// The rule's nodes come last in the graph, where they would see the new value.
  void ExpectUnchanged(Value input) const {
    const auto update = last_updates_.find(input);
    if (update == last_updates_.end() || update->second->id < node_->id) return;
    Fail("it read the variable {}, which {} has updated since; take gradients before updates",
         Quote(input.node->name), Describe(*update->second));
  }

  /// Null if nothing needs the gradient of `input`.
  Terms* TermsFor(Value input) {
    if (!dependence_.Includes(input)) return nullptr;
    Terms& terms = terms_[input];
    terms.last_giver = node_;
    return &terms;
  }

  static void Accumulate(Value& sum, Value term, Value like) {
    term = Converted(term, like.abstract().dtype);
    sum = sum.defined() ? sum + term : term;
  }

  static Value Dense(Value value, Terms& terms) {
    for (const auto& [ids, term] : std::exchange(terms.reads, {})) {
      Accumulate(terms.dense, term(ids, DimOf(value, 0)), value);
    }
    return terms.dense;
  }

  /// Lets each read work on a table of only the rows that any of them touched.
  static Gradient TouchedRows(Value table, const std::vector<Read>& reads) {
    std::vector<Value> all_ids(reads.size());
    std::ranges::transform(reads, all_ids.begin(), AsInt64, &Read::ids);
    const bool is_single = reads.size() == 1;
    const auto [rows, places] =
        ops::Unique(is_single ? all_ids[0] : ops::Concat(all_ids), DType::kInt64);
    Value sum;
    Value begin = Int64(table, 0);
    for (const auto& [ids, term] : reads) {
      const Value end = begin + DimOf(ids, 0);
      Accumulate(sum, term(is_single ? places : Between(places, begin, end), DimOf(rows, 0)),
                 table);
      begin = end;
    }
    return {sum, rows};
  }

  Dependence dependence_;
  std::map<Value, const CNode*, InGraphOrder> last_updates_;
  std::map<Value, Terms, InGraphOrder> terms_;
  const CNode* node_ = nullptr;
};

std::vector<Value> Gradients(Value of, const std::vector<Value>& wrt) {
  std::vector<Value> dense;
  for (const Gradient& gradient : Backpropagation::Run(of, wrt, false)) {
    dense.push_back(gradient.values);
  }
  return dense;
}

std::vector<Gradient> RowSparseGradients(Value of, const std::vector<Value>& wrt) {
  return Backpropagation::Run(of, wrt, true);
}

}  // namespace sporadic
