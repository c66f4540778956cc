#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>

#include <map>
#include <tuple>

#include "copy.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace sporadic {
namespace {

std::string ChooseDevice(const CNode& node, const SessionOptions& options) {
  const std::string& wanted = node.device.empty() ? options.device : node.device;
  if (FindKernel(node, wanted)) return wanted;
  if (options.fallback && FindKernel(node, kCpu)) return kCpu;
  Fail("{}: device {} has no kernel for this operator and its dtypes", Describe(node),
       Quote(wanted));
}

/// A memory is named by its device; the host's, by the CPU.
std::string MemoryOf(const std::string& device) {
  return UsesHostMemory(FindDevice(device)) ? kCpu : device;
}

std::string MemoryOf(Value value) {
  const auto* call = value.node->as<CNode>();
  if (call == nullptr || call->primitive->outputs[value.output].on_host) return kCpu;
  return MemoryOf(call->device);
}

/// Brings values of the new graph to where they are needed, copying each at most once to a memory.
class Mover {
 public:
  explicit Mover(Rewriter& rewriter) : rewriter_(&rewriter) {}

  Value Into(const std::string& memory, Value value) {
    const std::string home = MemoryOf(value);
    if (home == memory) return value;
    if (home != kCpu) value = Copy(CopyToHost(), home, value);
    return memory == kCpu ? value : Copy(CopyToDevice(), memory, value);
  }

  /// Earlier copies of the variables are stale from now on.
  void NoteUpdate() { ++updates_; }

 private:
  Value Copy(PrimitivePtr direction, const std::string& device, Value value) {
    Value& copy = copies_[{value.node->id, value.output, value.element, device,
                           IsVariable(value) ? updates_ : 0}];
    if (!copy.defined()) {
      const std::string name = rewriter_->FreshName(
          fmt::format("{}_on_{}", value, direction == CopyToHost() ? "host" : device));
      copy = rewriter_->target().Apply(direction, {value}, {}, {name, device}).output();
    }
    return copy;
  }

  Rewriter* rewriter_;
  size_t updates_ = 0;
  std::map<std::tuple<size_t, size_t, size_t, std::string, size_t>, Value> copies_;
};

}  // namespace

FuncGraph Place(const FuncGraph& graph, const SessionOptions& options) {
  Rewriter rewriter(graph);
  Mover mover(rewriter);
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) {
      rewriter.Copy(*node);
      continue;
    }
    const std::string device = ChooseDevice(*call, options);
    std::vector<Argument> inputs = rewriter.InputsOf(*call);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string memory = call->primitive->inputs[i].shape_like ? kCpu : MemoryOf(device);
      for (Value& value : inputs[i]) value = mover.Into(memory, value);
    }
    rewriter.Replace(*call, rewriter.target().Apply(call->primitive, std::move(inputs), call->attrs,
                                                    {call->name, device}));
    if (call->primitive->stateful) mover.NoteUpdate();
  }
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value))
      rewriter.Replace(part, mover.Into(kCpu, rewriter(part)));
  }
  return rewriter.Finish();
}

}  // namespace sporadic
