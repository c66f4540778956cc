#include <sporadic/internal/fork.h>
#include <sporadic/internal/registry.h>
#include <sporadic/internal/rules.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace sporadic {
namespace {

struct KernelEntry {
  std::string device;
  std::vector<TypeRule> supported;
  KernelFactory factory;
  uint64_t registration = NextRegistration();
};

struct KernelRegistry {
  ForkSafe<std::mutex> mutex;
  std::map<const Primitive*, std::vector<KernelEntry>> entries;
};

KernelRegistry& Kernels() {
  static KernelRegistry registry;
  return registry;
}

constinit thread_local int wants_original_kernels = 0;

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

bool Fits(const KernelEntry& entry, const CNode& node, std::string_view name) {
  const std::string_view device = KindOf(name);
  // Strings never leave the host.
  const bool serves =
      entry.device == device || (entry.device == kAnyDevice &&
                                 (device == kCpu || Meets(node, {dtypes::kAll - DType::kString})));
  return serves && std::ranges::all_of(entry.supported,
                                       [&](const TypeRule& rule) { return Meets(node, rule); });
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
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  const KernelEntry* found = nullptr;
  for (const KernelEntry& entry : registry.entries[&*node.primitive]) {
    if (!Fits(entry, node, device)) continue;
    found = &entry;
    if (wants_original_kernels == 0) break;
  }
  return found == nullptr ? KernelFactory() : found->factory;
}

OriginalKernels::OriginalKernels() { ++wants_original_kernels; }
OriginalKernels::~OriginalKernels() { --wants_original_kernels; }

uint64_t OverriddenAt(const CNode& node, std::string_view device) {
  const auto fits = [&](const KernelEntry& entry) { return Fits(entry, node, device); };
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  const std::vector<KernelEntry>& entries = registry.entries[&*node.primitive];
  if (std::ranges::count_if(entries, fits) < 2) return 0;
  return std::ranges::find_if(entries, fits)->registration;
}

bool IsReplaced(PrimitivePtr primitive, std::string_view device) {
  KernelRegistry& registry = Kernels();
  const std::scoped_lock lock(registry.mutex);
  return std::ranges::count(registry.entries[&*primitive], KindOf(device), &KernelEntry::device) >
         1;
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
