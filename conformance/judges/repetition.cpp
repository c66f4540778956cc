#include <sporadic/internal/element.h>
#include <sporadic/internal/kernel_support.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <future>

#include "growth/draw.h"
#include "judges/judges.h"

namespace sporadic::kit {
namespace {

constexpr int kSeveralThreads = 3;
/// Far more than any case needs.
constexpr int64_t kMostSessionBytes = int64_t{2} << 30;

void ExpectSameBits(const std::string& name, const Tensor& now, const Tensor& before) {
  if (Identical(now, before)) return;
  if (now.dtype() != before.dtype() || now.shape() != before.shape())
    Fail("{} is {}, but was {}", name, now.shape(), before.shape());
  const int64_t bytes = SizeOf(now.dtype());
  const auto is_same = [&](int64_t i) {
    if (now.dtype() == DType::kString) return now.string(i) == before.string(i);
    return std::memcmp(static_cast<const char*>(now.data()) + i * bytes,
                       static_cast<const char*>(before.data()) + i * bytes, bytes) == 0;
  };
  int64_t i = 0;
  while (i + 1 < now.size() && is_same(i)) ++i;
  Fail("{}{} is {}, but was {}", name, PositionToString(now.shape(), i), ElementToString(now, i),
       ElementToString(before, i));
}

/// A copy that ends where memory does, so that reading past it crashes. Like any borrowed tensor it
/// need not be aligned.
Tensor Fenced(const Tensor& tensor) {
  constexpr int64_t kMostBytes = 1 << 16;
  const int64_t bytes = tensor.byte_size();
  if (tensor.dtype() == DType::kString || bytes == 0 || bytes > kMostBytes) return tensor.Clone();
  const int64_t page = getpagesize();
  const int64_t usable = CeilDiv(bytes, page) * page;
  void* const block =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return tensor.Clone();
  const std::shared_ptr<void> owner(block, [=](void* own) { munmap(own, usable + page); });
  char* const end = static_cast<char*>(block) + usable;
  mprotect(end, page, PROT_NONE);
  std::memcpy(end - bytes, tensor.data(), bytes);
  return Tensor::Borrow(tensor.dtype(), end - bytes, tensor.shape(), owner);
}

/// A session whose inputs and outputs stay in the device's memory, where they can be looked at.
class Rerun {
 public:
  Rerun(const Trial& trial, const Call& call, SessionOptions options)
      : trial_(&trial),
        options_(Resident(trial, call, std::move(options))),
        session_(trial.graph(), options_),
        first_state_(session_.state()) {}

  Tensors Run(const Call& call, bool is_fenced = false) {
    const TensorMap given = trial_->Feeds(call);
    TensorMap feeds;
    for (const auto& [name, any] : given) {
      const Tensor copy = is_fenced ? Fenced(std::get<Tensor>(any)) : std::get<Tensor>(any).Clone();
      const bool is_resident = std::ranges::count(options_.device_inputs, name) > 0;
      feeds.Add(name, is_resident ? ToDevice(copy, options_.device) : copy);
    }
    if (first_state_.size() > 0) session_.SetState(first_state_);
    Tensors outputs = trial_->Results(session_.Run(feeds), session_);
    for (const auto& [name, any] : feeds) {
      Within("the kernel changed its input", [&] {
        ExpectSameBits(name.substr(0, name.find('#')), OnHost(std::get<Tensor>(any)), given[name]);
      });
    }
    Tensors results;
    for (Tensor& output : outputs) {
      results.push_back(OnHost(output).Clone());
      Poison(output);
    }
    return results;
  }

  /// No results if it is refused.
  Tensors TryRun(const Call& call) try { return Run(call); } catch (const Error& refusal) {
    if (refusal.kind() == ErrorKind::kInternal) throw;
    return {};
  }

  bool is_stateless() const { return first_state_.size() == 0; }

 private:
  static SessionOptions Resident(const Trial& trial, const Call& call, SessionOptions options) {
    options.memory_limit = std::min(options.memory_limit, kMostSessionBytes);
    if (UsesHostMemory(FindDevice(options.device))) return options;
    const Primitive& primitive = *call.primitive;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const InputDef& def = primitive.inputs[i];
      for (size_t k = 0; k < call.inputs[i].size() && !def.shape_like && !def.resource; ++k) {
        if (call.inputs[i][k].dtype() != DType::kString)
          options.device_inputs.push_back(FeedName(def, k));
      }
    }
    for (const auto& [name, any] : trial.graph().outputs()) {
      const Value value = std::get<Value>(any);
      if (!primitive.outputs[value.output].on_host && value.abstract().dtype != DType::kString)
        options.device_outputs.push_back(name);
    }
    return options;
  }

  Tensor OnHost(const Tensor& tensor) const {
    return tensor.is_on_host() ? tensor : ToHost(tensor, options_.device);
  }

  /// The next run gets this memory again, so an element that it leaves unwritten will show.
  void Poison(Tensor& output) const {
    if (output.is_shared() || output.size() == 0 || output.dtype() == DType::kString) return;
    Tensor poison = output.is_on_host() ? std::move(output)
                                        : Tensor::Uninitialized(output.dtype(), output.shape());
    const int byte = poison.dtype() == DType::kBool ? 1 : 0x7b;
    std::memset(poison.mutable_data(), byte, poison.byte_size());
    if (!output.defined()) return;  // NOLINT(*-use-after-move)
    const std::unique_ptr<Stream> stream = FindDevice(options_.device).NewStream();
    stream->Copy(poison, output);
    stream->Synchronize();
  }

  const Trial* trial_;
  SessionOptions options_;
  Session session_;
  TensorMap first_state_;
};

}  // namespace

Tensors RunRepeatedly(const Call& call, const std::vector<Call>& others,
                      const SessionOptions& tested) {
  const Trial trial(call, Feeding::kUnknownDims);
  SessionOptions options = tested;
  options.threads = 1;
  Rerun alone(trial, call, options);
  const Tensors first = alone.Run(call, /*is_fenced=*/true);
  const auto expect_same = [&](const char* when, Rerun& rerun) {
    Within(when, [&] {
      const Tensors again = rerun.Run(call);
      for (size_t i = 0; i < first.size(); ++i)
        ExpectSameBits(trial.result_names()[i], again[i], first[i]);
    });
  };
  expect_same("in a second run, whose memory held garbage", alone);

  options.threads = tested.threads > 1 ? tested.threads : kSeveralThreads;
  Rerun together(trial, call, options);
  for (const Call& other : others) together.TryRun(other);
  expect_same(others.empty() ? "with more threads" : "with more threads, after other inputs",
              together);

  // Shorter runs would seldom overlap.
  const int64_t elements = ElementsIn(call);
  if (elements > 30'000 && elements < 300'000 && together.is_stateless()) {
    const Call other = WithEach(call, kInexact, Reversed);
    const Tensors undisturbed = together.TryRun(other);
    auto rival = std::async(std::launch::async, [&] { return together.TryRun(other); });
    for (int run = 0; run < 2; ++run) expect_same(kBesideAnotherRun, together);
    // Either of the two may be the one that suffers.
    const Tensors disturbed = rival.get();
    for (size_t i = 0; i < std::min(disturbed.size(), undisturbed.size()); ++i) {
      Within(kBesideAnotherRun,
             [&] { ExpectSameBits(trial.result_names()[i], disturbed[i], undisturbed[i]); });
    }
  }
  return first;
}

}  // namespace sporadic::kit
