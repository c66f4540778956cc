#pragma once

#include <sporadic/internal/node.h>

#include <map>

#include "rows/program.h"
#include "rows/trace.h"

namespace sporadic::cpu {

struct DenseLayer;

struct RowPlace {
  bool operator==(const RowPlace&) const = default;

  int32_t buffer;
  int32_t offset;
};

/// Where each element of one row of a tensor is. An operator that only moves elements makes a new
/// view, and no step; elements are copied once a step needs them in order.
struct RowView {
  int64_t size() const { return std::ssize(places); }
  /// As NumPy stretches it.
  RowView BroadcastTo(const Shape& to) const;

  Shape shape;
  DType dtype;
  std::vector<RowPlace> places;
  /// The product that gives it, while that may still take up what its one reader does.
  std::shared_ptr<DenseLayer> layer = {};
};

/// Makes the program of a body, node by node.
class RowBuilder {
 public:
  /// Writes a result at the place that it is given, by calls of `Emit`.
  using Producer = std::function<void(RowsRef)>;

  /// Empty unless every node of the body keeps the rows apart. The body outlives the program.
  static std::optional<RowProgram> Build(const FuncGraph& body, int64_t batch,
                                         const Memory& memory);
  static bool CanBuild(const FuncGraph& body, int64_t batch);

  const LineRoutines& lines() const { return lines_; }
  /// For the tables that the program keeps.
  const Memory& memory() const { return *memory_; }
  RowProgram& program() { return program_; }

  /// Of an operand of the node that is being built.
  RowView& View(Value value);
  WholeRef Whole(Value value) const;
  /// Gives that node's result.
  void Set(RowView view);
  /// The same, in a new buffer for a step to fill.
  RowsRef Result();
  /// The same, but it is written only once it is known where it is needed, such as in a `Concat`.
  void Defer(Producer producer);

  /// Lets the reader of that result change the layer that gives it, if it is the only one.
  void Open(std::shared_ptr<DenseLayer> layer);

  RowsRef NewRows(DType dtype, int64_t width);
  /// The row's elements in order, copied if need be. With the second, the rows are adjacent too.
  RowsRef InOrder(RowView& view);
  RowsRef Adjacent(RowView& view);
  /// Whether it has elements of a result that is still deferred.
  bool HasOpenParts(const RowView& view) const;
  /// Makes the places final. A step may then read them through `RefTo`.
  void Settle(RowView& view);
  RowsRef RefTo(RowPlace place);
  /// `times` copies of the elements, as a constant, if they are all constants.
  std::optional<RowsRef> Repeated(const RowView& view, int64_t times);

  /// Whether it is the same for all rows. What depends on such alone is computed once.
  bool IsUniform(RowPlace place) const { return drafts_[place.buffer].is_uniform; }
  bool IsUniform(const RowView& view) const;
  bool is_uniform() const { return is_uniform_; }
  /// What `build` adds is computed once, or for each row.
  void As(bool is_uniform, const std::function<void()>& build);

  /// A step may use the buffers that were asked for since its node began.
  void Emit(int64_t row_cycles, RowProgram::Step step);
  /// Runs once all nodes are built.
  void Finally(std::function<void()> action) { at_end_.push_back(std::move(action)); }

 private:
  /// What is known of a buffer while steps are added.
  struct Draft {
    int64_t width;
    bool is_uniform;
    Producer producer = {};
    std::optional<RowPlace> alias = {};  ///< Where a producer has written it instead.
    int64_t first_step = INT64_MAX;
    int64_t last_step = -1;
  };

  RowBuilder(const FuncGraph& body, int64_t batch, const Memory& memory);

  int32_t AddBuffer(RowBuffer::Home home, DType dtype, int64_t width, size_t index = 0);
  RowView ViewOfBuffer(int32_t buffer, Shape shape, DType dtype) const;
  RowView ViewOfFinished(const RowOperand& operand);
  void Add(const RowNode& traced);
  void Produce(int32_t buffer, RowPlace where);
  void WriteTo(RowView& view, int32_t buffer);
  void EmitCopies(const RowView& view, int32_t buffer);
  void Output(size_t index, const RowNode& traced);
  void AssignSlots();

  const Memory* memory_;
  LineRoutines lines_ = ChooseLineRoutines();
  RowProgram program_;
  std::vector<Draft> drafts_;
  std::vector<int64_t> readers_;  // By node.
  // By node, output, and whether it is read by rows.
  std::map<std::tuple<size_t, size_t, bool>, RowView> views_;
  std::vector<int32_t> touched_;
  std::vector<std::function<void()>> at_end_;
  const RowNode* traced_ = nullptr;
  bool is_uniform_ = false;
};

}  // namespace sporadic::cpu
