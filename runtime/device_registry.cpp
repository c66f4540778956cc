#include <sporadic/internal/fork.h>
#include <sporadic/internal/library_path.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>
#include <sporadic/internal/suggestion.h>

#include <dlfcn.h>

#include <charconv>
#include <map>
#include <mutex>
#include <set>

namespace sporadic {
namespace {

struct Entry {
  std::function<std::unique_ptr<Device>()> open;
  std::unique_ptr<Device> device = nullptr;
};

struct Registry {
  // Opening one device may load a library that registers another.
  ForkSafe<std::recursive_mutex> mutex;
  std::multimap<std::string, Entry, std::less<>> entries;
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;  // Never destroyed: tensors may outlive `main`.
  return *registry;
}

/// Null if no device of that name is registered.
const Device* Open(std::string_view name) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.entries.find(name);
  if (found == registry.entries.end()) return nullptr;
  if (registry.entries.count(name) > 1) Fail("device {} is registered more than once", Quote(name));
  Entry& entry = found->second;
  if (!entry.device) entry.device = Within("device " + Quote(name), entry.open);
  return entry.device.get();
}

/// Where the plugin of a device is looked for: in a folder beside this library.
std::filesystem::path PluginOf(std::string_view device) {
  return LibraryPath().parent_path() / "sporadic" / fmt::format("{}.so", device);
}

/// Those that are registered, or have a plugin.
std::vector<std::string> DeviceNames() {
  std::set<std::string> names;
  std::error_code no_folder;
  for (const auto& file :
       std::filesystem::directory_iterator(PluginOf("").parent_path(), no_folder)) {
    if (file.path().extension() == ".so") names.insert(file.path().stem());
  }
  const std::scoped_lock lock(TheRegistry().mutex);
  for (const auto& [name, entry] : TheRegistry().entries) names.insert(name);
  return {names.begin(), names.end()};
}

const Device& FindKind(std::string_view name) {
  if (const Device* device = Open(name)) return *device;
  // The name may come from a graph file, and must not lead to a library elsewhere.
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string_view::npos) {
    Fail("device {} is absent: names are lower-case words, such as \"{}\"{}", Excerpt(name), kCpu,
         Suggestion(name, DeviceNames()));
  }
  const std::filesystem::path plugin = PluginOf(name);
  std::error_code ignored;
  if (std::filesystem::exists(plugin, ignored)) LoadPlugin(plugin);
  if (const Device* device = Open(name)) return *device;
  Fail("device {} is absent: it is not built in, and no plugin at {} provides it{}", Excerpt(name),
       plugin.string(), Suggestion(name, DeviceNames()));
}

/// `suffix` is empty, or starts with the colon.
std::optional<int> CardNumber(std::string_view suffix) {
  if (suffix.empty()) return std::nullopt;
  int number = -1;
  const char* const end = suffix.data() + suffix.size();
  if (std::from_chars(suffix.data() + 1, end, number).ptr != end || number < 0)
    Fail("expected the number of a card after the colon");
  return number;
}

}  // namespace

DeviceRegistration::DeviceRegistration(std::string name,
                                       std::function<std::unique_ptr<Device>()> open) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  registry.entries.emplace(std::move(name), Entry{.open = std::move(open)});
}

void LoadPlugin(const std::filesystem::path& library) {
  if (library.empty()) Fail("cannot load a plugin: its path is empty");
  // No other thread may find the plugin's device before its kernels are registered too. This also
  // takes our lock before the loader's, as opening a device does.
  const std::scoped_lock lock(TheRegistry().mutex);
  // Without a folder, dlopen would search the system's libraries rather than the current folder.
  if (dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    Fail("cannot load a plugin: {}", dlerror());
  }
}

const Device& Device::Card(std::optional<int> number) const {
  if (number.value_or(0) != 0) Fail("it has only card 0");
  return *this;
}

const Device& FindDevice(std::string_view name) {
  const std::string_view kind = KindOf(name);
  const Device& device = FindKind(kind);
  return *Within([&] { return "device " + Excerpt(name); },
                 [&] { return &device.Card(CardNumber(name.substr(kind.size()))); });
}

}  // namespace sporadic
