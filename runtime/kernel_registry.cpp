#include <sporadic/internal/fork.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace sporadic {
namespace {

struct KernelEntry {
  std::string device;
  std::vector<TypeRule> supported;
  KernelFactory factory;
};

struct KernelRegistry {
  ForkSafe<std::mutex> mutex;
  std::map<const Primitive*, std::vector<KernelEntry>> entries;
};

KernelRegistry& Kernels() {
  static KernelRegistry registry;
  return registry;
}

bool Meets(const CNode& node, const TypeRule& rule) {
  const auto fits = [&](const TypeRule& declared, DType dtype) {
    return rule.allowed.contains(dtype) ||
           (!rule.variable.empty() && rule.variable != declared.variable);
  };
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    for (const Value value : node.inputs[i]) {
      if (!fits(node.primitive->inputs[i].type, value.abstract().dtype)) return false;
    }
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (const Abstract& element : node.outputs[i]) {
      if (!fits(node.primitive->outputs[i].type, element.dtype)) return false;
    }
  }
  return true;
}

}  // namespace

KernelFactory MakeKernel(std::function<void(KernelContext&)> launch) {
  using Function = decltype(launch);
  class FunctionKernel final : public KernelMod {
   public:
    explicit FunctionKernel(Function function) : function_(std::move(function)) {}
    void Launch(KernelContext& context) const override { function_(context); }

   private:
    Function function_;
  };
  return MakeKernel<FunctionKernel>(std::move(launch));
}

KernelRegistration::KernelRegistration(PrimitivePtr primitive, std::string device,
                                       KernelFactory factory, std::vector<TypeRule> supported) {
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  std::vector<KernelEntry>& entries = registry.entries[&*primitive];
  entries.insert(entries.begin(),
                 KernelEntry{std::move(device), std::move(supported), std::move(factory)});
}

KernelFactory FindKernel(const CNode& node, std::string_view device) {
  const auto is_met = [&](const TypeRule& rule) { return Meets(node, rule); };
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  for (const KernelEntry& entry : registry.entries[&*node.primitive]) {
    if (entry.device == device && std::ranges::all_of(entry.supported, is_met))
      return entry.factory;
  }
  return {};
}

bool HasReplacedKernel(const Primitive& primitive) {
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  return std::ranges::count(registry.entries[&primitive], kCpu, &KernelEntry::device) > 1;
}

std::vector<std::string> DevicesOf(PrimitivePtr primitive) {
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  std::vector<std::string> devices;
  for (const KernelEntry& entry : registry.entries[&*primitive]) devices.push_back(entry.device);
  std::ranges::sort(devices);
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  return devices;
}

}  // namespace sporadic
