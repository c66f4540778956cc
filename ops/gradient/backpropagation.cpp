#include <sporadic/composite.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

#include <algorithm>
#include <ranges>

#include "definition.h"
#include "gradient/dependence.h"
#include "gradient/rule.h"

namespace sporadic {

/// One walk from a value back to some sources, which applies the rule of each node between them.
class Backpropagation final : public GradientContext {
 public:
  static std::vector<Gradient> Run(const std::vector<Cotangent>& results,
                                   const std::vector<Value>& wrt, bool by_rows) {
    if (results.empty()) Fail("there is no result to differentiate");
    FuncGraph& graph = results[0].of.graph();
    const auto expect_float = [&](Value value) {
      graph.ExpectOwn(value, "a value to differentiate for");
      if (dtypes::kFloat.contains(value.abstract().dtype)) return;
      Fail("{} is {}; only real floats have gradients", Quote(ToString(value)),
           value.abstract().dtype);
    };
    std::ranges::for_each(results, expect_float, &Cotangent::of);
    std::ranges::for_each(wrt, expect_float);

    const size_t first_added = graph.nodes().size();
    try {
      std::vector<Gradient> gradients = Backpropagation(graph, wrt).Walk(results, wrt, by_rows);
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

  Value numbering(Value input) override {
    // Positions are in row-major order, so all views of a tensor share them.
    if (const auto* view = input.node->as<CNode>();
        view != nullptr && view->primitive->gradient == ReshapedGradient) {
      return ShapedLike(OwnNumbering(view->inputs[0][0]), input);
    }
    return OwnNumbering(input);
  }

  void AddToElements(Value input, Value numbers, Value terms) override {
    if (Terms* all = TermsFor(input)) all->elements.Add(numbers, terms, input);
  }

 private:
  struct Read {
    Value ids;
    RowTerm term;
  };

  /// Terms for some places of one tensor, which are summed all at once.
  struct Scattered {
    void Add(Value some_places, Value their_terms, Value like) {
      places.push_back(some_places);
      terms.push_back(Converted(their_terms, like.abstract().dtype));
    }

    std::vector<Value> places;
    std::vector<Value> terms;
  };

  /// What the gradient of one value is the sum of.
  struct Terms {
    Value dense;
    std::vector<Read> reads;
    Scattered elements;
    std::vector<Value> views;  ///< Reshaped forms, whose own terms count.
    const CNode* last_giver = nullptr;
  };

  Backpropagation(const FuncGraph& graph, const std::vector<Value>& wrt) : dependence_(graph, wrt) {
    for (const AnfNode* node : graph.nodes()) {
      const auto* call = node->as<CNode>();
      if (call == nullptr) continue;
      for (const Value variable : UpdatedBy(*call)) last_updates_[variable] = call;
    }
  }

  /// By reading its shape, the gradient keeps `of` from being dropped with all its checks.
  static Value Seed(Value of, Value weights) {
    if (!weights.defined()) weights = Number(of, 1);
    return Within([&] { return "the cotangent of " + Quote(ToString(of)); },
                  [&] {
                    of.graph().ExpectOwn(weights, "it");
                    if (weights.abstract().dtype != of.abstract().dtype)
                      Fail("it is {}; expected {}", weights.abstract().dtype, of.abstract().dtype);
                    ExpectBroadcastsTo({weights.abstract(), "it"}, of.abstract().shape,
                                       "the result's shape");
                    return ops::BroadcastTo(weights, ops::TensorShape(of));
                  });
  }

  std::vector<Gradient> Walk(const std::vector<Cotangent>& results, const std::vector<Value>& wrt,
                             bool by_rows) {
    size_t end = 0;
    for (const auto& [of, weights] : results) {
      const Value seed = Seed(of, weights);
      if (dependence_.Includes(of)) Accumulate(terms_[of].dense, seed, of);
      end = std::max(end, of.node->id + 1);
    }
    const Value of = results[0].of;
    ApplyRules(of.graph(), 0, end);
    const auto missing = std::ranges::find_if(wrt, [&](Value x) { return !terms_.contains(x); });
    if (missing != wrt.end()) {
      Fail("{} has no gradient for {}{}: {}", Quote(ToString(of)), Quote(ToString(*missing)),
           results.size() > 1 ? ", nor have the other results" : "", WhyUnreached(of, *missing));
    }
    std::vector<Gradient> gradients;
    for (const Value source : wrt) {
      Terms& terms = terms_[source];
      const bool is_sparse =
          by_rows && !terms.dense.defined() && terms.elements.terms.empty() && terms.views.empty();
      gradients.push_back(is_sparse ? TouchedRows(source, terms.reads)
                                    : Gradient{Dense(source, terms)});
    }
    return gradients;
  }

  /// Of the nodes from the id `first` up to `end`, backwards.
  void ApplyRules(const FuncGraph& graph, size_t first, size_t end) {
    for (size_t id = end; id-- > first;) {
      const auto* const call = node_ = graph.nodes()[id]->as<CNode>();
      if (call == nullptr || !dependence_.IncludesAnInput(*call) || !HasGradient(*call)) continue;
      Within([&] { return "the gradient of " + Describe(*call); }, [&] { ApplyRule(); });
    }
  }

  /// Adds the nodes of a composite's expansion, hands them its gradients, and walks back over them.
  void ApplyRulesOfExpansion(const CNode& composite) {
    FuncGraph& graph = composite.output().graph();
    for (const Value input : composite.inputs | std::views::join) ExpectUnchanged(input);
    const size_t first = graph.nodes().size();
    const auto outputs =
        ExpandContext::Run(graph, *composite.primitive, composite.inputs, composite.attrs);
    const size_t end = graph.nodes().size();
    dependence_.Extend(graph, first);
    for (size_t index = 0; index < outputs.size(); ++index) {
      for (const Value output : composite.list(index)) {
        if (terms_.contains(output)) Add(outputs[index].at(output.element), grad(output));
      }
    }
    ApplyRules(graph, first, end);
  }

  Value OwnNumbering(Value input) {
    Value& numbers = numberings_[input];
    if (!numbers.defined()) numbers = PositionsIn(input) + 1;
    return numbers;
  }

  bool HasGradient(const CNode& node) const {
    const auto next = terms_.lower_bound({.node = &node});
    return next != terms_.end() && next->first.node == &node;
  }

  void ApplyRule() {
    const Primitive& primitive = *node_->primitive;
    if (node_->primitive == kPrimStopGradient) return;  // Its result is itself asked for.
    if (primitive.gradient == nullptr && primitive.expand != nullptr &&
        primitive.no_gradient.empty()) {
      return ApplyRulesOfExpansion(*node_);
    }
    if (primitive.gradient == nullptr) {
      Fail("there is none, as {}",
           primitive.no_gradient.empty() ? "the operator has no rule" : primitive.no_gradient);
    }
    if (!DefersView()) primitive.gradient(*this);
    for (size_t index = 0; index < node_->inputs.size(); ++index) {
      for (const Value input : node_->inputs[index]) {
        ExpectUnchanged(input);
        if (!dependence_.Includes(input) || terms_[input].last_giver == node_) continue;
        Fail("there is none for its input {}", primitive.inputs[index].name);
      }
    }
  }

  /// Where each read has a view of its own, a dense term for each view would be quadratic.
  bool DefersView() {
    if (node_->primitive->gradient != ReshapedGradient) return false;
    const Terms& own = terms_[node_->output()];
    if (!own.views.empty() || (own.reads.empty() && own.elements.terms.empty())) return false;
    if (Terms* terms = TermsFor(input(0))) terms->views.push_back(node_->output());
    return true;
  }

  /// Views of one tensor are equal if their shapes are, and all dims but one are known.
  void AddViews(Value value, Terms& terms) {
    std::vector<std::pair<Value, Terms>> merged;
    for (const Value view : std::exchange(terms.views, {})) {
      const Shape& shape = view.abstract().shape;
      const auto equal = std::ranges::find_if(merged, [&](const auto& other) {
        return shape.has_rank() && std::ranges::count(shape, kUnknown) <= 1 &&
               std::ranges::count(shape, 0) == 0 && other.first.abstract().shape == shape;
      });
      Terms& all =
          equal != merged.end() ? equal->second : merged.emplace_back(view, Terms()).second;
      const Terms& own = terms_[view];
      if (own.dense.defined()) Accumulate(all.dense, own.dense, view);
      all.reads.insert(all.reads.end(), own.reads.begin(), own.reads.end());
      for (size_t i = 0; i < own.elements.terms.size(); ++i)
        all.elements.Add(own.elements.places[i], own.elements.terms[i], view);
    }
    for (auto& [view, all] : merged)
      Accumulate(terms.dense, ShapedLike(Dense(view, all), value), value);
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

  Value Dense(Value value, Terms& terms) {
    AddViews(value, terms);
    // For so few reads, a term of the table's size for each costs less than finding their rows.
    constexpr size_t kFewReads = 4;
    const std::vector<Read> reads = std::exchange(terms.reads, {});
    if (reads.size() > kFewReads) {
      const auto [rows, sums] = RowsOfEach(value, reads);
      Accumulate(terms.dense, ops::UnsortedSegmentSum(Joined(sums), Joined(rows), DimOf(value, 0)),
                 value);
    } else {
      for (const auto& [ids, term] : reads)
        Accumulate(terms.dense, term(ids, DimOf(value, 0)), value);
    }
    if (const auto [numbers, parts] = std::exchange(terms.elements, {}); !parts.empty()) {
      Accumulate(terms.dense, SumAtPositions(Joined(parts), Joined(numbers) - 1, value), value);
    }
    return terms.dense;
  }

  /// Lets each read work on a table of only the rows that it touched.
  static Scattered RowsOfEach(Value table, const std::vector<Read>& reads) {
    Scattered each;
    for (const auto& [ids, term] : reads) {
      const auto [rows, places] = ops::Unique(AsInt64(ids), DType::kInt64);
      each.Add(rows, term(places, DimOf(rows, 0)), table);
    }
    return each;
  }

  static Gradient TouchedRows(Value table, const std::vector<Read>& reads) {
    const auto [rows, sums] = RowsOfEach(table, reads);
    if (reads.size() == 1) return {sums[0], rows[0]};
    const auto [distinct, places] = ops::Unique(ops::Concat(rows), DType::kInt64);
    return {ops::UnsortedSegmentSum(ops::Concat(sums), places, DimOf(distinct, 0)), distinct};
  }

  Dependence dependence_;
  std::map<Value, const CNode*, InGraphOrder> last_updates_;
  std::map<Value, Terms, InGraphOrder> terms_;
  std::map<Value, Value, InGraphOrder> numberings_;
  const CNode* node_ = nullptr;
};

std::vector<Value> Gradients(const std::vector<Cotangent>& results, const std::vector<Value>& wrt) {
  std::vector<Value> dense;
  for (const Gradient& gradient : Backpropagation::Run(results, wrt, false)) {
    dense.push_back(gradient.values);
  }
  return dense;
}

std::vector<Value> Gradients(Value of, const std::vector<Value>& wrt) {
  return Gradients(std::vector{Cotangent{of}}, wrt);
}

std::vector<Gradient> RowSparseGradients(const std::vector<Cotangent>& results,
                                         const std::vector<Value>& wrt) {
  return Backpropagation::Run(results, wrt, true);
}

std::vector<Gradient> RowSparseGradients(Value of, const std::vector<Value>& wrt) {
  return RowSparseGradients(std::vector{Cotangent{of}}, wrt);
}

}  // namespace sporadic
