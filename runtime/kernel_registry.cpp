#include <sporadic/internal/registry.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace sporadic {
namespace {

struct Entry {
  std::string device;
  DTypeSet supported;
  KernelFactory factory;
};

struct Registry {
  std::mutex mutex;
  std::map<const Primitive*, std::vector<Entry>> entries;
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

DTypeSet DTypesOf(const CNode& node) {
  DTypeSet used;
  for (const Argument& argument : node.inputs) {
    for (const Value value : argument) used = used | value.abstract().dtype;
  }
  for (const auto& output : node.outputs) {
    for (const Abstract& element : output) used = used | element.dtype;
  }
  return used;
}

}  // namespace

KernelRegistration::KernelRegistration(PrimitivePtr primitive, std::string device,
                                       KernelFactory factory, DTypeSet supported) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  std::vector<Entry>& entries = registry.entries[&*primitive];
  entries.insert(entries.begin(), Entry{std::move(device), supported, std::move(factory)});
}

KernelFactory FindKernel(const CNode& node, std::string_view device) {
  // Variables live in host memory, where such a device could not update them.
  if (std::ranges::any_of(node.primitive->inputs, &InputDef::resource) &&
      !UsesHostMemory(FindDevice(device))) {
    return {};
  }
  const DTypeSet used = DTypesOf(node);
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  for (const Entry& entry : registry.entries[&*node.primitive]) {
    if (entry.device == device && (used - entry.supported).size() == 0) return entry.factory;
  }
  return {};
}

std::vector<std::string> DevicesOf(PrimitivePtr primitive) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  std::vector<std::string> devices;
  for (const Entry& entry : registry.entries[&*primitive]) devices.push_back(entry.device);
  std::ranges::sort(devices);
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  return devices;
}

}  // namespace sporadic
