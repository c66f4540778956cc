#include <sporadic/internal/divider.h>
#include <sporadic/ops/shard.h>

#include <cstring>
#include <vector>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Bytes that lie together both in a shard and in the whole tensor, followed by padding.
struct ByteRun {
  int64_t shard;
  int64_t shard_offset;
  int64_t whole_offset;
  int64_t bytes;
  int64_t padding_bytes;
};

class ShardGrid {
 public:
  /// The shards have elements.
  ShardGrid(const Shape& whole, const Shape& shard, const std::vector<int64_t>& counts,
            DType dtype) {
    // The bytes of an element are one more axis. One that is not cut merges into the axis before.
    axes_.emplace_back(SizeOf(dtype), SizeOf(dtype), 1);
    for (int64_t d = whole.rank() - 1; d >= 0; --d) {
      const Axis& inner = axes_.back();
      if (inner.count == 1 && inner.whole == inner.shard) {
        axes_.back() = Axis(whole[d] * inner.whole, shard[d] * inner.shard, counts[d]);
      } else {
        axes_.emplace_back(whole[d], shard[d], counts[d]);
      }
    }
    for (const Axis& axis : axes_) bytes_ *= axis.shard * axis.count;
  }

  template <class Visit>
  void ForEachByteRun(const KernelContext& context, const Visit& visit) const {
    context.ParallelFor(CeilDiv(bytes_, kBytesPerTask), [&](int64_t task) {
      const int64_t end = std::min(bytes_, (task + 1) * kBytesPerTask);
      for (int64_t position = task * kBytesPerTask; position < end;) {
        const ByteRun run = RunAt(position, end - position);
        visit(run);
        position += run.bytes + run.padding_bytes;
      }
    });
  }

 private:
  static constexpr int64_t kBytesPerTask = 8 * kChunkSize;

  struct Axis {
    Axis(int64_t whole_dim, int64_t shard_dim, int64_t shards)
        : whole(whole_dim),
          shard(shard_dim),
          count(shards),
          by_shard(shard_dim),
          by_count(shards) {}

    int64_t whole;
    int64_t shard;
    int64_t count;
    Divider by_shard;
    Divider by_count;
  };

  /// `position` counts the bytes of the padded tensor, in row-major order.
  ByteRun RunAt(uint64_t position, int64_t longest) const {
    ByteRun run{};
    int64_t length = 0;
    int64_t shards = 1;
    int64_t shard_stride = 1;
    uint64_t whole_stride = 1;  // It may wrap if the whole is empty, and then goes unused.
    for (const Axis& axis : axes_) {
      const auto [outer, within] = axis.by_shard(position);
      const auto [rest, cell] = axis.by_count(outer);
      const int64_t coordinate = cell * axis.shard + within;
      if (&axis == axes_.data()) {
        length = std::min(longest, axis.shard - within);
        run.bytes = std::min(length, axis.whole - coordinate);
      }
      if (coordinate >= axis.whole) run.bytes = 0;
      if (run.bytes > 0) run.whole_offset += coordinate * static_cast<int64_t>(whole_stride);
      run.shard += cell * shards;
      run.shard_offset += within * shard_stride;
      shards *= axis.count;
      shard_stride *= axis.shard;
      whole_stride *= axis.whole;
      position = rest;
    }
    run.padding_bytes = length - run.bytes;
    return run;
  }

  std::vector<Axis> axes_;  // Innermost first.
  int64_t bytes_ = 1;
};

class CutShards final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    counts_ = context.attr<std::vector<int64_t>>("num_splits");
  }

  void Launch(KernelContext& context) const override {
    const Tensor& whole = context.input(0);
    const Shape& shape = context.output_shape(0);
    std::vector<char*> shards(context.node().outputs[0].size());
    if (shards.size() == 1 && shape == whole.shape()) return context.SetOutput(0, whole);
    constexpr int64_t kWorthAsking = int64_t{1} << 32;
    // Each shard may fit although all do not.
    const Shape all{std::ssize(shards), Tensor::BufferSize(whole.dtype(), shape)};
    if (const int64_t bytes = Tensor::BufferSize(DType::kUInt8, all); bytes > kWorthAsking)
      context.ExpectRoom(bytes);
    for (size_t k = 0; k < shards.size(); ++k)
      shards[k] = MutableData<char>(context.AllocateOutput({0, k}));
    if (shape.size() == 0) return;
    ShardGrid(whole.shape(), shape, counts_, whole.dtype())
        .ForEachByteRun(context, [&](const ByteRun& run) {
          char* const to = shards[run.shard] + run.shard_offset;
          if (run.bytes > 0) std::memcpy(to, Data<char>(whole) + run.whole_offset, run.bytes);
          if (run.padding_bytes > 0) std::memset(to + run.bytes, 0, run.padding_bytes);
        });
  }

 private:
  std::vector<int64_t> counts_;
};

/// Into the output or, for a stateful node, the variable.
class JoinShards final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    counts_ = context.attr<std::vector<int64_t>>("num_concats");
    assigns_ = context.node().primitive->stateful;
  }

  void Launch(KernelContext& context) const override {
    const size_t list = assigns_ ? 1 : 0;
    std::vector<const char*> shards(context.list_size(list));
    for (size_t k = 0; k < shards.size(); ++k) shards[k] = Data<char>(context.input(list, k));
    const Tensor& sample = context.input(list, 0);
    const Shape shape = assigns_ ? context.input(0).shape() : context.output_shape(0);
    const std::optional<ShardGrid> grid =
        shape.size() > 0 ? std::optional(ShardGrid(shape, sample.shape(), counts_, sample.dtype()))
                         : std::nullopt;
    auto* const whole = static_cast<char*>(assigns_ ? context.MutableVariable(0)
                                                    : context.AllocateOutput(0).mutable_data());
    if (!grid) return;
    grid->ForEachByteRun(context, [&](const ByteRun& run) {
      if (run.bytes > 0)
        std::memcpy(whole + run.whole_offset, shards[run.shard] + run.shard_offset, run.bytes);
    });
  }

 private:
  std::vector<int64_t> counts_;
  bool assigns_ = false;
};

const KernelRegistration kShardKernels[] = {
    {kPrimXlaSplitND, kCpu, MakeKernel<CutShards>()},
    {kPrimReadVariableXlaSplitND, kCpu, MakeKernel<CutShards>()},
    {kPrimXlaConcatND, kCpu, MakeKernel<JoinShards>()},
    {kPrimAssignVariableXlaConcatND, kCpu, MakeKernel<JoinShards>()},
};

}  // namespace
}  // namespace sporadic::cpu
