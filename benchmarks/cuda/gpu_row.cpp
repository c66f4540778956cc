#include "gpu_row.h"

#include <sporadic/conformance.h>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace benchmark {
namespace {

using namespace sporadic;

constexpr const char* kUntimed = "agrees with the CPU; not timed | | |";

/// Stricter than `Mismatch`, which takes 15 seconds over a billion floats.
bool AreCloseFloats(const Tensor& a, const Tensor& b) {
  return a.dtype() == DType::kFloat32 && b.dtype() == DType::kFloat32 && a.shape() == b.shape() &&
         std::ranges::equal(a.values<float>(), b.values<float>(), [](float x, float y) {
           return std::abs(x - y) <= 1e-5F + 9e-5F * std::min(std::abs(x), std::abs(y));
         });
}

void ExpectAgreement(const Tensor& ours, const Tensor& theirs, std::string_view with) {
  if (AreCloseFloats(ours, theirs)) return;
  if (const auto mismatch = Mismatch(ours, theirs))
    throw Error(fmt::format("it differs from {}: {}", with, *mismatch));
}

int64_t BytesOf(const CsrTensor& x) {
  return x.indptr.byte_size() + x.indices.byte_size() + x.values.byte_size();
}

/// Of `call(copy)`, which waits for its work, after some rounds to warm up.
double MedianMilliseconds(size_t copies, const std::function<void(size_t)>& call) {
  constexpr size_t kWarmRounds = 6;
  constexpr size_t kTimed = 31;
  std::vector<double> times;
  for (size_t i = 0; times.size() < kTimed; ++i) {
    const auto start = std::chrono::steady_clock::now();
    call(i % copies);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (i >= kWarmRounds * copies) times.push_back(time.count());
  }
  std::ranges::sort(times);
  return times[kTimed / 2];
}

double PeerMilliseconds(const std::vector<PeerCall>& copies) {
  return MedianMilliseconds(copies.size(), [&](size_t copy) {
    copies[copy]();
    WaitForPeer();
  });
}

}  // namespace

Tensor Up(const Tensor& x, std::string_view device) { return ToDevice(x, device); }
CsrTensor Up(const CsrTensor& x, std::string_view device) {
  return {Up(x.indptr, device), Up(x.indices, device), Up(x.values, device), x.dense_shape};
}
CooTensor Up(const CooTensor& x, std::string_view device) {
  return {Up(x.indices, device), Up(x.values, device), x.dense_shape};
}

Row::Row(const std::string& device, bool checks)
    : checks_(checks), options_{.device = device, .fallback = false, .device_outputs = {"y"}} {}

std::string Row::Named(AnyTensor input) {
  const std::string& name = options_.device_inputs.emplace_back(std::to_string(inputs_.size()));
  inputs_.Add(name, std::move(input));
  return name;
}

Value Row::Feed(const Tensor& x) {
  bytes += x.byte_size();
  Shape shape = x.shape();
  shape[0] = kUnknown;
  return graph_.Input(Named(x), x.dtype(), shape);
}

CsrValue Row::Feed(const CsrTensor& x) {
  bytes += BytesOf(x);
  return graph_.CsrInput(Named(x), DType::kFloat32, {kUnknown, kUnknown});
}

CooValue Row::Feed(const CooTensor& x) {
  bytes += x.indices.byte_size() + x.values.byte_size();
  return graph_.CooInput(Named(x), DType::kFloat32, {kUnknown, kUnknown});
}

Value Row::Constant(const Tensor& x) {
  bytes += x.byte_size();
  return graph_.Constant("", x);
}

CsrValue Row::Constant(const CsrTensor& x) {
  bytes += BytesOf(x);
  return graph_.Constant("", x);
}

Tensor Row::Run(Value y) {
  constexpr int64_t kPastTheCache = int64_t{200} << 20;
  constexpr int64_t kMostCopies = 32;
  graph_.Output("y", y);
  const int64_t count =
      options_.device == "gpu" ? std::min(kPastTheCache / bytes + 1, kMostCopies) : 1;
  while (std::ssize(copies_) < count) {
    TensorMap& fed = copies_.emplace_back(Session(graph_, options_), TensorMap()).second;
    for (const auto& [name, input] : inputs_) {
      const auto upload = [&](const auto& x) -> AnyTensor { return Up(x, options_.device); };
      fed.Add(name, std::visit(upload, input));
    }
  }
  Tensor result = ToHost(copies_[0].first.Run(copies_[0].second)["y"], options_.device);
  if (checks_) ExpectAgreement(result, Session(graph_).Run(inputs_)["y"], "the CPU");
  return result;
}

std::string Row::Time(std::string_view peer, double theirs) const {
  const double ours = MedianMilliseconds(
      copies_.size(), [&](size_t copy) { copies_[copy].first.Run(copies_[copy].second); });
  return fmt::format("{:.4g} | {} | {:.4g} | {:.2f}x", ours, peer, theirs, theirs / ours);
}

std::string Row::BesideCusparse(Value y,
                                const std::function<std::vector<PeerCall>(Tensor&)>& algorithms) {
  const Tensor result = Run(y);
  if (options_.device != "gpu") return kUntimed;
  const Memory& memory = DeviceMemory("gpu");
  std::vector<Tensor> results(copies_.size());
  std::vector<std::vector<PeerCall>> by_algorithm;
  for (Tensor& own : results) {
    own =
        Tensor::Adopt(result.dtype(), result.shape(), memory.Allocate(result.byte_size()), memory);
    const std::vector<PeerCall> calls = algorithms(own);
    by_algorithm.resize(calls.size());
    for (size_t i = 0; i < calls.size(); ++i) by_algorithm[i].push_back(calls[i]);
  }
  std::vector<double> times;
  std::string refusals;
  for (const std::vector<PeerCall>& copies : by_algorithm) {
    if (const std::optional<std::string> refusal = RunOnce(copies[0], results[0])) {
      refusals += fmt::format("; one algorithm refuses: {}", *refusal);
      continue;
    }
    ExpectAgreement(result, ToHost(results[0], "gpu"), "cuSPARSE");
    times.push_back(PeerMilliseconds(copies));
  }
  if (times.empty()) throw Error("cuSPARSE has no algorithm for it" + refusals);
  return Time("cuSPARSE" + refusals, std::ranges::min(times));
}

std::string Row::BesideCopy(Value y, int64_t more) {
  const Tensor result = Run(y);
  if (options_.device != "gpu") return kUntimed;
  std::vector<PeerCall> copies(copies_.size());
  for (PeerCall& copy : copies)
    copy = DeviceCopy(bytes + result.byte_size() + more * result.size());
  return Time("copy", PeerMilliseconds(copies));
}

}  // namespace benchmark
