#include "rows/builder.h"

#include <sporadic/internal/strided.h>

#include <algorithm>
#include <ranges>

#include "algorithms/elements.h"
#include "algorithms/strided.h"

namespace sporadic::cpu {
namespace {

/// The nodes that need steps, in order.
std::optional<std::vector<RowNode>> TraceBody(const FuncGraph& body, int64_t batch) {
  std::vector<std::optional<RowNode>> all(body.nodes().size());
  const TraceScope scope{[&](Value value) {
                           const std::optional<RowNode>& member = all[value.node->id];
                           return member && value.output == 0 ? &*member : nullptr;
                         },
                         [](const CNode& /*any*/) { return true; }};
  for (const AnfNode* node : body.nodes()) {
    if (const auto* call = node->as<CNode>()) all[node->id] = TraceRows(scope, *call, batch);
  }
  std::vector<bool> is_needed(all.size());
  for (const auto& [name, value] : body.outputs())
    is_needed[std::get<Value>(value).node->id] = true;
  std::vector<RowNode> needed;
  for (size_t id = all.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    std::optional<RowNode>& traced = all[id];
    if (!traced) return std::nullopt;
    for (const RowOperand& operand : traced->operands) {
      if (operand.value.node->as<CNode>() == nullptr) continue;
      const RowNode* const member = scope.member(operand.value);
      if (member == nullptr || !member->Gives(operand)) return std::nullopt;
      is_needed[operand.value.node->id] = true;
    }
    needed.push_back(std::move(*traced));
  }
  std::ranges::reverse(needed);
  return needed;
}

bool AreConsecutive(std::span<const RowPlace> places) {
  return std::ranges::adjacent_find(places, [](RowPlace a, RowPlace b) {
           return b != RowPlace{a.buffer, a.offset + 1};
         }) == places.end();
}

/// Elements of a row that are evenly apart, and where they go.
struct CopiedRun {
  RowsRef from;
  int64_t stride;
  RowsRef to;
  int64_t count;
};

template <class T>
void CopyRuns(const LineRoutines& lines, std::span<const CopiedRun> runs, const RowBlock& block) {
  for (const auto& [source, stride, target, count] : runs) {
    const Lines<const T> from = block.Of<const T>(source);
    const Lines<T> to = block.Of<T>(target);
    if constexpr (std::is_same_v<T, float>) {
      lines.copy(from, stride, to, block.rows, count);
    } else {
      for (int64_t row = 0; row < block.rows; ++row) {
        for (int64_t i = 0; i < count; ++i) to[row][i] = from[row][i * stride];
      }
    }
  }
}

}  // namespace

RowView RowView::BroadcastTo(const Shape& to) const {
  RowView view{to, dtype, std::vector<RowPlace>(to.size())};
  ReadStrided(BroadcastView(shape, to), places.data(), 0, view.size(), view.places.data());
  return view;
}

bool RowBuilder::CanBuild(const FuncGraph& body, int64_t batch) {
  return TraceBody(body, batch).has_value();
}

std::optional<RowProgram> RowBuilder::Build(const FuncGraph& body, int64_t batch,
                                            const Memory& memory) {
  const auto nodes = TraceBody(body, batch);
  if (!nodes) return std::nullopt;
  RowBuilder builder(body, batch, memory);
  for (const RowNode& traced : *nodes) builder.Add(traced);
  builder.is_uniform_ = false;
  for (size_t i = 0; const auto& [name, value] : body.outputs()) {
    const size_t id = std::get<Value>(value).node->id;
    builder.Output(i++, *std::ranges::lower_bound(
                            *nodes, id, {}, [](const RowNode& traced) { return traced.node->id; }));
  }
  // A lookup that nothing reads must still check its ids.
  for (int32_t buffer = 0; buffer < std::ssize(builder.drafts_); ++buffer)
    builder.Produce(buffer, {buffer, 0});
  for (const auto& action : builder.at_end_) action();
  builder.AssignSlots();
  return std::move(builder.program_);
}

RowBuilder::RowBuilder(const FuncGraph& body, int64_t batch, const Memory& memory)
    : memory_(&memory), readers_(body.nodes().size()) {
  if (batch != kAnyBatch) program_.batch = batch;
  for (const AnfNode* node : body.nodes()) {
    if (const auto* call = node->as<CNode>()) {
      for (const Value input : call->inputs | std::views::join) ++readers_[input.node->id];
    }
  }
  for (const auto& [name, value] : body.outputs()) readers_[std::get<Value>(value).node->id] += 2;
}

void RowBuilder::Add(const RowNode& traced) {
  traced_ = &traced;
  touched_.clear();
  program_.largest_row = std::max(program_.largest_row, traced.layout.row().size());
  bool has_rows = false;
  bool varies = false;
  for (const RowOperand& operand : traced.operands) {
    if (!operand.layout) continue;
    const size_t id = operand.value.node->id;
    if (operand.value.node->as<Parameter>() != nullptr && std::exchange(readers_[id], 0) > 0) {
      program_.counts.emplace_back(
          [id](const RowBlock& block) { return block.context->input(0, id).dim(0); });
    }
    if (operand.use != RowOperand::Use::kRows) continue;
    has_rows = true;
    varies |= !IsUniform(View(operand.value));
  }
  is_uniform_ = has_rows && !varies;
  traced.op->build(*this, traced);
}

int32_t RowBuilder::AddBuffer(RowBuffer::Home home, DType dtype, int64_t width, size_t index) {
  using enum RowBuffer::Home;
  program_.buffers.push_back({home, width * StoredSize(dtype), index});
  drafts_.push_back({width, home == kSharedSlot || home == kSharedInput || home == kConstant});
  return static_cast<int32_t>(drafts_.size() - 1);
}

RowView RowBuilder::ViewOfBuffer(int32_t buffer, Shape shape, DType dtype) const {
  RowView view{std::move(shape), dtype, std::vector<RowPlace>(drafts_[buffer].width)};
  for (int32_t offset = 0; RowPlace & place : view.places) place = {buffer, offset++};
  return view;
}

RowView RowBuilder::ViewOfFinished(const RowOperand& operand) {
  using enum RowBuffer::Home;
  const DType dtype = operand.value.abstract().dtype;
  const Shape shape = operand.layout ? operand.layout->row() : operand.value.abstract().shape;
  const int64_t width = shape.size();
  const WholeRef whole = Whole(operand.value);
  const bool is_as_stored = dtype == DType::kFloat32 || dtype == DType::kInt64;
  int32_t buffer = 0;
  if (whole.constant != nullptr) {
    buffer = AddBuffer(kConstant, dtype, width);
    const auto copy = is_as_stored ? nullptr : HostMemory().Allocate(width * StoredSize(dtype));
    if (copy) ReadAsStored(*whole.constant, 0, width, copy.get());
    program_.constants.push_back(copy);
    program_.buffers[buffer].constant = copy ? copy.get() : whole.constant->data();
  } else if (is_as_stored) {
    buffer = AddBuffer(operand.layout ? kInput : kSharedInput, dtype, width, whole.input);
  } else {
    As(!operand.layout, [&] {
      const RowsRef out = NewRows(dtype, width);
      buffer = out.buffer;
      Emit(width, [=](const RowBlock& block) {
        ReadAsStored(block[whole], block.first * width, block.rows * width,
                     block.buffers[out.buffer]);
      });
    });
  }
  return ViewOfBuffer(buffer, shape, dtype);
}

RowView& RowBuilder::View(Value value) {
  const RowOperand& operand = *traced_->Find(value);
  const std::tuple key(value.node->id, value.output, operand.layout.has_value());
  const auto found = views_.find(key);
  return found != views_.end() ? found->second : views_[key] = ViewOfFinished(operand);
}

WholeRef RowBuilder::Whole(Value value) const {
  if (!value.defined() || ConstantOf(value) != nullptr) return {ConstantOf(value)};
  return {nullptr, static_cast<int64_t>(value.node->id)};  // A body's inputs come first.
}

void RowBuilder::Set(RowView view) {
  view.shape = traced_->layout.row();
  view.dtype = traced_->node->output().abstract().dtype;
  if (readers_[traced_->node->id] > 1) view.layer = nullptr;
  views_[{traced_->node->id, 0, true}] = std::move(view);
}

void RowBuilder::Open(std::shared_ptr<DenseLayer> layer) {
  if (readers_[traced_->node->id] == 1)
    views_[{traced_->node->id, 0, true}].layer = std::move(layer);
}

RowsRef RowBuilder::NewRows(DType dtype, int64_t width) {
  using enum RowBuffer::Home;
  return RefTo({AddBuffer(is_uniform_ ? kSharedSlot : kSlot, dtype, width), 0});
}

RowsRef RowBuilder::Result() {
  const DType dtype = traced_->node->output().abstract().dtype;
  const RowsRef rows = NewRows(dtype, traced_->layout.row().size());
  Set(ViewOfBuffer(rows.buffer, {}, dtype));
  return rows;
}

void RowBuilder::Defer(Producer producer) {
  drafts_[Result().buffer].producer = std::move(producer);
  touched_.pop_back();
}

RowsRef RowBuilder::RefTo(RowPlace place) {
  touched_.push_back(place.buffer);
  return {place.buffer, place.offset, IsUniform(place) ? 0 : drafts_[place.buffer].width};
}

bool RowBuilder::IsUniform(const RowView& view) const {
  return std::ranges::all_of(view.places, [&](RowPlace place) { return IsUniform(place); });
}

void RowBuilder::As(bool is_uniform, const std::function<void()>& build) {
  const bool was_uniform = std::exchange(is_uniform_, is_uniform);
  build();
  is_uniform_ = was_uniform;
}

void RowBuilder::Produce(int32_t buffer, RowPlace where) {
  const Producer producer = std::exchange(drafts_[buffer].producer, nullptr);
  if (!producer) return;
  if (where.buffer != buffer) drafts_[buffer].alias = where;
  // What it reads is free again afterwards, however many producers the node has.
  const auto before = std::exchange(touched_, {});
  As(drafts_[buffer].is_uniform, [&] { producer(RefTo(where)); });
  touched_ = before;
}

void RowBuilder::Settle(RowView& view) {
  for (RowPlace& place : view.places) {
    if (drafts_[place.buffer].producer) Produce(place.buffer, {place.buffer, 0});
    if (const auto alias = drafts_[place.buffer].alias)
      place = {alias->buffer, alias->offset + place.offset};
  }
}

void RowBuilder::WriteTo(RowView& view, int32_t buffer) {
  for (int32_t i = 0; i < view.size(); ++i) {
    const RowPlace place = view.places[i];
    const int64_t width = drafts_[place.buffer].width;
    if (drafts_[place.buffer].producer && IsUniform(place) == is_uniform_ && place.offset == 0 &&
        i + width <= view.size() && AreConsecutive(std::span(view.places).subspan(i, width))) {
      Produce(place.buffer, {buffer, i});
    }
  }
  Settle(view);
  EmitCopies(view, buffer);
}

void RowBuilder::EmitCopies(const RowView& view, int32_t buffer) {
  std::vector<CopiedRun> runs;
  const std::span<const RowPlace> places = view.places;
  for (int32_t i = 0, end = 0; i < view.size(); i = end) {
    end = i + 1;
    if (places[i] == RowPlace{buffer, i}) continue;
    const auto gap = [&](int64_t k) {
      const bool joins = k < view.size() && places[k].buffer == places[i].buffer;
      return joins ? places[k].offset - places[k - 1].offset : INT32_MIN;
    };
    // Two elements alone are no reason to cut into a run of adjacent ones.
    const int32_t stride = gap(end) != INT32_MIN && gap(end + 1) != 1 ? gap(end) : 1;
    while (gap(end) == stride) ++end;
    runs.push_back({RefTo(places[i]), stride, RefTo({buffer, i}), end - i});
  }
  if (runs.empty()) return;
  const DType stored = StoredDType(view.dtype);
  const auto copy = stored == DType::kFloat32 ? CopyRuns<float>
                    : stored == DType::kInt64 ? CopyRuns<int64_t>
                                              : CopyRuns<std::string_view>;
  Emit(view.size() / 8 + 4 * std::ssize(runs),
       [copy, runs, lines = lines_](const RowBlock& block) { copy(lines, runs, block); });
}

bool RowBuilder::HasOpenParts(const RowView& view) const {
  return std::ranges::any_of(view.places,
                             [&](RowPlace place) { return bool{drafts_[place.buffer].producer}; });
}

RowsRef RowBuilder::InOrder(RowView& view) {
  if (AreConsecutive(view.places) || !HasOpenParts(view)) Settle(view);
  if (!AreConsecutive(view.places)) {
    As(IsUniform(view), [&] {
      const int32_t buffer = NewRows(view.dtype, view.size()).buffer;
      WriteTo(view, buffer);
      view = ViewOfBuffer(buffer, view.shape, view.dtype);
    });
  }
  return RefTo(view.places[0]);
}

RowsRef RowBuilder::Adjacent(RowView& view) {
  const RowsRef rows = InOrder(view);
  if (is_uniform_ || rows.step == view.size()) return rows;
  const RowsRef copy = NewRows(view.dtype, view.size());
  EmitCopies(view, copy.buffer);
  return copy;
}

std::optional<RowsRef> RowBuilder::Repeated(const RowView& view, int64_t times) {
  const auto source = [&](RowPlace place) { return program_.buffers[place.buffer].constant; };
  if (!std::ranges::all_of(view.places, source)) return std::nullopt;
  const int64_t size = StoredSize(view.dtype);
  const std::shared_ptr<void> block = HostMemory().Allocate(times * view.size() * size);
  for (char* out = static_cast<char*>(block.get()); times > 0; --times) {
    for (const RowPlace place : view.places)
      out = std::copy_n(static_cast<const char*>(source(place)) + place.offset * size, size, out);
  }
  const int32_t buffer = AddBuffer(RowBuffer::Home::kConstant, view.dtype, view.size());
  program_.buffers[buffer].constant = program_.constants.emplace_back(block).get();
  return RefTo({buffer, 0});
}

void RowBuilder::Emit(int64_t row_cycles, RowProgram::Step step) {
  if (is_uniform_) return program_.opening_steps.push_back(std::move(step));
  for (const int32_t buffer : touched_) {
    drafts_[buffer].last_step = std::ssize(program_.steps);
    drafts_[buffer].first_step = std::min(drafts_[buffer].first_step, drafts_[buffer].last_step);
  }
  program_.row_cycles += row_cycles;
  program_.steps.push_back(std::move(step));
}

void RowBuilder::Output(size_t index, const RowNode& traced) {
  touched_.clear();
  RowView& view = views_.at({traced.node->id, 0, true});
  program_.outputs.emplace_back(view.shape, traced.layout.axis);
  const int64_t width = view.size();
  const int64_t after = traced.layout.after();
  if (after == width && StoredDType(view.dtype) == view.dtype) {
    const int32_t first = view.places[0].buffer;
    RowBuffer& own = program_.buffers[first];
    if (own.home == RowBuffer::Home::kSlot && !drafts_[first].alias &&
        drafts_[first].width == width && AreConsecutive(view.places)) {
      own = {RowBuffer::Home::kOutput, own.row_bytes, index};
      return Produce(first, {first, 0});
    }
    return WriteTo(view, AddBuffer(RowBuffer::Home::kOutput, view.dtype, width, index));
  }
  Dispatch<kRowDTypes - DType::kString>(view.dtype, [&]<class T>() {
    Emit(width, [=, rows = InOrder(view)](const RowBlock& block) {
      const auto in = block.Of<const ElementOf<StoredDType(DTypeOf<T>())>>(rows);
      for (int64_t piece = 0; piece < width; piece += after) {
        T* out = static_cast<T*>(block.outputs[index]) + piece * block.batch + block.first * after;
        for (int64_t row = 0; row < block.rows; ++row) {
          for (int64_t i = 0; i < after; ++i) *out++ = static_cast<T>(in[row][piece + i]);
        }
      }
    });
  });
}

/// A buffer takes the free slot that is nearest in size, and else a new one.
void RowBuilder::AssignSlots() {
  std::multimap<int64_t, size_t> by_first_step;
  for (size_t i = 0; i < drafts_.size(); ++i) {
    RowBuffer& buffer = program_.buffers[i];
    if (buffer.home != RowBuffer::Home::kSlot) continue;
    if (drafts_[i].last_step < 0) buffer.home = RowBuffer::Home::kConstant;  // No step uses it.
    if (drafts_[i].last_step >= 0) by_first_step.emplace(drafts_[i].first_step, i);
  }
  std::vector<int64_t>& sizes = program_.slot_row_bytes;
  std::multimap<int64_t, size_t> busy_until;
  std::multimap<int64_t, size_t> free_by_size;
  for (const auto& [step, i] : by_first_step) {
    for (auto it = busy_until.begin(); it != busy_until.end() && it->first < step;
         it = busy_until.erase(it))
      free_by_size.emplace(sizes[it->second], it->second);
    RowBuffer& buffer = program_.buffers[i];
    if (free_by_size.empty()) {
      free_by_size.emplace(0, sizes.size());
      sizes.push_back(0);
    }
    auto slot = free_by_size.lower_bound(buffer.row_bytes);
    if (slot == free_by_size.end()) --slot;
    buffer.index = slot->second;
    sizes[buffer.index] = std::max(sizes[buffer.index], buffer.row_bytes);
    busy_until.emplace(drafts_[i].last_step, buffer.index);
    free_by_size.erase(slot);
  }
}

}  // namespace sporadic::cpu
