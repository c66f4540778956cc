#include "rows/program.h"

#include <algorithm>
#include <atomic>

#include "algorithms/elements.h"

namespace sporadic::cpu {
namespace {

using Home = RowBuffer::Home;

constexpr int64_t InWholeLines(int64_t bytes) {
  return CeilDiv(bytes, Memory::kAlignment) * Memory::kAlignment;
}

/// How a batch is cut. The bits of a row do not depend on that, so it may follow the threads.
struct BlockPlan {
  BlockPlan(const RowProgram& program, int64_t batch, int threads) {
    constexpr int64_t kCachedBytes = 512 << 10;
    constexpr int64_t kCyclesWorthAThread = 16000;
    constexpr int64_t kCyclesOfABlock = 400000;
    // So many rows pay for reading weights from a far cache, and a quarter from a near one.
    constexpr int64_t kRowsPerWeight = 48;
    int64_t row_bytes = 1;
    for (const int64_t bytes : program.slot_row_bytes) row_bytes += bytes;
    const int64_t least = std::clamp<int64_t>(program.weight_bytes / row_bytes, 1, kRowsPerWeight);
    const int64_t cycles = program.row_cycles + 1;
    const int64_t most =
        std::max(least, std::min(kCachedBytes / row_bytes, kCyclesOfABlock / cycles));
    workers = std::clamp<int64_t>(
        std::min(batch / CeilDiv(kCyclesWorthAThread, cycles), batch / CeilDiv(least, 4)), 1,
        threads);
    rows = CeilDiv(batch, CeilDiv(CeilDiv(batch, most), workers) * workers);
  }

  int64_t workers;
  int64_t rows;
};

/// One launch.
class RowRun {
 public:
  RowRun(const RowProgram& program, KernelContext& context, int64_t batch)
      : program_(&program),
        context_(&context),
        batch_(batch),
        plan_(program, batch, context.threads()) {
    const int64_t buffers = std::ssize(program.buffers);
    const int64_t slots = std::ssize(program.slot_row_bytes);
    pointer_bytes_ =
        InWholeLines((buffers + slots + std::ssize(program.outputs)) * int64_t{sizeof(void*)});
    worker_bytes_ = pointer_bytes_;
    for (const int64_t bytes : program.slot_row_bytes)
      worker_bytes_ += InWholeLines(bytes * plan_.rows);
    int64_t shared_bytes = pointer_bytes_;
    for (const RowBuffer& buffer : program.buffers)
      shared_bytes += buffer.home == Home::kSharedSlot ? InWholeLines(buffer.row_bytes) : 0;
    char* const memory = context.Scratch<char>(shared_bytes + plan_.workers * worker_bytes_).data();
    starts_ = reinterpret_cast<void**>(memory);
    outputs_ = starts_ + buffers;
    of_workers_ = memory + shared_bytes;
    AllocateOutputs();
    FindStarts(memory + pointer_bytes_);
  }

  void Run() {
    const RowBlock opening{context_, starts_, outputs_, batch_, 0, 1, context_->threads()};
    for (const RowProgram::Step& step : program_->opening_steps) step(opening);
    context_->ParallelFor(plan_.workers, [this](int64_t worker) {
      try {
        Work(of_workers_ + worker * worker_bytes_);
      } catch (...) {
        next_ = batch_;
        throw;
      }
    });
  }

 private:
  void AllocateOutputs() {
    for (size_t i = 0; i < program_->outputs.size(); ++i) {
      auto [shape, axis] = program_->outputs[i];
      if (batch_ > 1) shape[axis] *= batch_;
      outputs_[i] = context_->AllocateOutput({0, i}, std::move(shape)).mutable_data();
    }
  }

  /// Where the buffers that all workers see start.
  void FindStarts(char* shared) {
    for (void** start = starts_; const RowBuffer& buffer : program_->buffers) {
      const void* data = buffer.constant;
      if (buffer.home == Home::kSharedSlot)
        data = std::exchange(shared, shared + InWholeLines(buffer.row_bytes));
      if (buffer.home == Home::kInput || buffer.home == Home::kSharedInput)
        data = context_->input(0, buffer.index).data();
      *start++ = buffer.home == Home::kOutput ? outputs_[buffer.index] : const_cast<void*>(data);
    }
  }

  void Work(char* memory) {
    const std::vector<RowBuffer>& buffers = program_->buffers;
    auto** const starts = reinterpret_cast<void**>(memory);
    void** const slots = starts + buffers.size();
    memory += pointer_bytes_;
    for (void** slot = slots; const int64_t bytes : program_->slot_row_bytes)
      *slot++ = std::exchange(memory, memory + InWholeLines(bytes * plan_.rows));
    RowBlock block{context_,
                   starts,
                   outputs_,
                   batch_,
                   0,
                   0,
                   context_->threads() / static_cast<int>(plan_.workers)};
    while ((block.first = next_.fetch_add(plan_.rows)) < batch_) {
      context_->CheckCancelled();
      block.rows = std::min(plan_.rows, batch_ - block.first);
      for (size_t i = 0; i < buffers.size(); ++i) {
        const auto& [home, row_bytes, index, constant] = buffers[i];
        const int64_t skipped = home == Home::kInput || home == Home::kOutput ? block.first : 0;
        starts[i] = home == Home::kSlot ? slots[index]
                                        : static_cast<char*>(starts_[i]) + skipped * row_bytes;
      }
      for (const RowProgram::Step& step : program_->steps) step(block);
    }
  }

  const RowProgram* program_;
  KernelContext* context_;
  int64_t batch_;
  BlockPlan plan_;
  int64_t pointer_bytes_;
  int64_t worker_bytes_;
  void** starts_;
  void** outputs_;
  char* of_workers_;
  std::atomic<int64_t> next_ = 0;
};

}  // namespace

void ReadAsStored(const Tensor& tensor, int64_t begin, int64_t count, void* out) {
  if (tensor.dtype() == DType::kString) {
    const Strings strings(tensor);
    for (int64_t i = 0; i < count; ++i) static_cast<std::string_view*>(out)[i] = strings[begin + i];
    return;
  }
  Dispatch<DType::kFloat32 | DType::kBool | dtypes::kIndex>(tensor.dtype(), [&]<class T>() {
    using Stored = ElementOf<StoredDType(DTypeOf<T>())>;
    using Read = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    const Read* const in = Data<Read>(tensor) + begin;
    for (int64_t i = 0; i < count; ++i) static_cast<Stored*>(out)[i] = static_cast<T>(in[i]);
  });
}

bool RowProgram::TryRun(KernelContext& context) const try {
  const RowBlock inputs{&context, nullptr, nullptr, 0, 0, 0, 1};
  int64_t rows = batch;
  for (const auto& count : counts) {
    const int64_t own = count(inputs);
    if (own <= 0 || (rows != kUnknown && own != rows)) return false;
    rows = own;
  }
  // Arithmetic on shapes may have been in int32.
  if (rows > INT32_MAX / largest_row) return false;
  RowRun(*this, context, rows).Run();
  return true;
} catch (const FallBackToNodes&) {
  return false;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kLimit) throw;
  return false;
}

}  // namespace sporadic::cpu
