#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "copy.h"
#include "passes/passes.h"

namespace sporadic {
namespace {

std::string ChooseDevice(const CNode& node, const SessionOptions& options) {
  const std::string& wanted = DeviceWanted(node, options.device);
  if (FindKernel(node, wanted)) return wanted;
  if (options.fallback && FindKernel(node, kCpu)) return kCpu;
  Fail("{}: device {} has no kernel for this operator and its dtypes", Describe(node),
       Quote(wanted));
}

/// A memory is named by its device; the host's, by the CPU.
std::string MemoryOf(const std::string& device) {
  return UsesHostMemory(FindDevice(device)) ? kCpu : device;
}

/// Finds the nodes that compute a few numbers from shapes, which the host has and will need again.
class ShapeArithmetic {
 public:
  explicit ShapeArithmetic(const FuncGraph& graph) : members_(graph.nodes().size()) {}

  /// Each node must be shown in graph order.
  bool Includes(const CNode& node) {
    bool reads_shape = false;
    bool is_small = !node.primitive->stateful && node.device.empty();
    for (const Argument& argument : node.inputs) {
      for (const Value value : argument) {
        reads_shape = reads_shape || IsShape(value);
        is_small = is_small && (IsShape(value) || (value.node->as<ValueNode>() != nullptr &&
                                                   IsSmall(value.abstract())));
      }
    }
    for (const auto& output : node.outputs)
      is_small = is_small && std::ranges::all_of(output, IsSmall);
    return members_[node.id] = reads_shape && is_small && FindKernel(node, kCpu);
  }

 private:
  static bool IsSmall(const Abstract& abstract) {
    constexpr int64_t kMostElements = 64;
    return abstract.shape.is_known() && abstract.shape.size() <= kMostElements;
  }

  bool IsShape(Value value) const {
    if (const auto* call = value.node->as<CNode>())
      return members_[call->id] || call->primitive->outputs[value.output].on_host;
    const auto* input = value.node->as<Parameter>();
    return input != nullptr && !input->is_variable() &&
           StaysOnHost(input->spec.layout, value.output);
  }

  std::vector<bool> members_;
};

/// By node: the device that it runs on, or nothing for a node that is no call.
std::vector<std::string> ChooseDevices(const FuncGraph& graph, const SessionOptions& options) {
  std::vector<std::string> devices(graph.nodes().size());
  std::map<const AnfNode*, const CNode*> first_users;  // Of each variable, as a resource.
  ShapeArithmetic shapes(graph);
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    devices[node->id] = shapes.Includes(*call) ? kCpu : ChooseDevice(*call, options);
    for (size_t i = 0; i < call->inputs.size(); ++i) {
      if (!call->primitive->inputs[i].resource) continue;
      const CNode& first = *first_users.try_emplace(call->inputs[i][0].node, call).first->second;
      if (MemoryOf(devices[first.id]) == MemoryOf(devices[node->id])) continue;
      Fail("{} runs on {}, but {} has the variable {} on {}; give both nodes one device",
           Describe(*call), devices[node->id], Describe(first),
           Quote(call->inputs[i][0].node->name), devices[first.id]);
    }
  }
  return devices;
}

/// The memory that each part of an input or a variable is in, by node and part; by default the
/// host's.
using Homes = std::map<std::pair<std::string, size_t>, std::string>;

/// A variable lives where it is a resource or, failing that, where it is first read.
Homes FindHomes(const FuncGraph& graph, const std::vector<std::string>& devices,
                const SessionOptions& options, const std::string& boundary) {
  Homes homes;
  for (const Parameter* input : graph.inputs()) {
    if (!boundary.empty()) homes[{input->name, 0}] = boundary;
  }
  for (const std::string& name : options.device_inputs) {
    const TensorSpec& spec = graph.input(name).spec;
    if (spec.dtype == DType::kString)
      Fail("input {} holds strings, which cannot be on a device", Quote(name));
    for (size_t part = 0; !StaysOnHost(spec.layout, part); ++part)
      homes[{name, part}] = MemoryOf(options.device);
  }
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    for (size_t i = 0; call != nullptr && i < call->inputs.size(); ++i) {
      const InputDef& def = call->primitive->inputs[i];
      for (const Value value : call->inputs[i]) {
        if (!IsVariable(value) || def.shape_like) continue;
        std::string& home = homes[{value.node->name, value.output}];
        if (home.empty() || def.resource) home = MemoryOf(devices[node->id]);
      }
    }
  }
  return homes;
}

/// Brings values of the new graph to where they are needed, copying each at most once to a memory.
class Mover {
 public:
  Mover(GraphCopier& copier, Homes homes) : copier_(&copier), homes_(std::move(homes)) {}

  Value Into(const std::string& memory, Value value) {
    const std::string home = HomeOf(value);
    if (home == memory) return value;
    if (home != kCpu) value = Copy(CopyToHost(), home, value);
    return memory == kCpu ? value : Copy(CopyToDevice(), memory, value);
  }

  /// Earlier copies of the variables are stale from now on.
  void NoteUpdate() { ++updates_; }

 private:
  std::string HomeOf(Value value) const {
    if (const auto* call = value.node->as<CNode>()) {
      return call->primitive->outputs[value.output].on_host ? kCpu : MemoryOf(call->device);
    }
    const auto found = homes_.find({value.node->name, value.output});
    return found == homes_.end() ? kCpu : found->second;
  }

  Value Copy(PrimitivePtr direction, const std::string& device, Value value) {
    Value& copy = copies_[{value.node->id, value.output, value.element, device,
                           IsVariable(value) ? updates_ : 0}];
    if (!copy.defined()) {
      const std::string name = copier_->FreshName(
          fmt::format("{}_on_{}", value, direction == CopyToHost() ? "host" : device));
      copy = copier_->target().Apply(direction, {value}, {}, {name, device}).output();
    }
    return copy;
  }

  GraphCopier* copier_;
  Homes homes_;
  size_t updates_ = 0;
  std::map<std::tuple<size_t, size_t, size_t, std::string, size_t>, Value> copies_;
};

/// In the place of `GraphCopier::Finish`: an output's memory depends on its name and on the part.
FuncGraph FinishWithCopies(const FuncGraph& graph, const SessionOptions& options,
                           const std::string& boundary, GraphCopier& copier, Mover& mover) {
  for (const std::string& name : options.device_outputs) graph.output(name);  // It must exist.
  for (const auto& [name, value] : graph.outputs()) {
    const bool stays = std::ranges::count(options.device_outputs, name) > 0;
    std::vector<Value> parts = PartsOf(value);
    for (size_t i = 0; i < parts.size(); ++i) {
      const bool is_on_device = stays && !StaysOnHost(LayoutOf(value), i);
      const std::string memory = is_on_device ? MemoryOf(options.device) : kCpu;
      parts[i] = mover.Into(boundary.empty() ? memory : boundary, copier(parts[i]));
    }
    copier.target().Output(name, FromParts(LayoutOf(value), parts));
  }
  return std::move(copier.target());
}

}  // namespace

FuncGraph Place(const FuncGraph& graph, const SessionOptions& options, const std::string& boundary,
                const BodyCompiler& compile_body) {
  GraphCopier copier(graph);
  const std::vector<std::string> devices = ChooseDevices(graph, options);
  Mover mover(copier, FindHomes(graph, devices, options, boundary));
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) {
      copier.Copy(*node);
      continue;
    }
    const std::string& device = devices[node->id];
    std::vector<Argument> inputs = copier.InputsOf(*call);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string memory = call->primitive->inputs[i].shape_like ? kCpu : MemoryOf(device);
      for (Value& value : inputs[i]) value = mover.Into(memory, value);
    }
    Attrs attrs = call->attrs;
    for (const auto& [name, body] : BodiesOf(*call)) {
      if (!call->primitive->runs_bodies) break;
      attrs[name] = Within(
          [&] { return Describe(*call); },
          [&] {
            return std::make_shared<const FuncGraph>(compile_body(*body, *call, MemoryOf(device)));
          });
    }
    copier.Replace(*call,
                   copier.target().Apply(call->primitive, std::move(inputs), std::move(attrs),
                                         {call->name, device, call->origin}));
    if (call->primitive->stateful) mover.NoteUpdate();
  }
  return FinishWithCopies(graph, options, boundary, copier, mover);
}

}  // namespace sporadic
