#include <sporadic/internal/quota.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

// The formats are those of cgroups(7), proc_pid_mountinfo(5) and the kernel's cgroup-v2 guide.
// A system without these files has no quota, and its resident memory counts as none.

namespace sporadic {
namespace {

namespace fs = std::filesystem;

bool Lists(const std::string& commas, const std::string& word) {
  return ("," + commas + ",").find("," + word + ",") != std::string::npos;
}

/// The process's group for a controller of version 1 or, if that is "", for version 2.
fs::path GroupOf(const fs::path& root, const std::string& controller) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (Lists(controllers, controller)) return group;
  }
  return {};
}

/// The folder of that group, and those above it as far as they are mounted.
std::vector<fs::path> FoldersOf(const fs::path& root, const std::string& controller) {
  const fs::path group = GroupOf(root, controller);
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string top;
    std::string place;
    std::string type;
    std::string options;
    fields >> skipped >> skipped >> skipped >> top >> place;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    const bool has_controller =
        controller.empty() ? type == "cgroup2" : type == "cgroup" && Lists(options, controller);
    const fs::path below = group.lexically_relative(top);
    if (!has_controller || below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / fs::path(place).relative_path());
    for (const fs::path& step : below) folders.push_back(folders.back() / step);
  }
  return folders;
}

/// The numbers that a file starts with, or zeros: no limit is written as "max" or -1.
std::array<int64_t, 3> NumbersIn(const fs::path& path) {
  std::ifstream file(path);
  std::array<int64_t, 3> numbers{};
  for (int64_t& number : numbers) file >> number;
  return numbers;
}

const Quota& OwnQuota() {
  static const Quota quota = ReadQuota("/");
  return quota;
}

}  // namespace

Quota ReadQuota(const fs::path& root) {
  Quota quota;
  const auto limit_cores = [&](int64_t time, int64_t period) {
    if (time > 0 && period > 0) quota.cores = std::min(quota.cores, (time - 1) / period + 1);
  };
  const auto limit_memory = [&](const fs::path& file) {
    if (const int64_t bytes = NumbersIn(file)[0]; bytes > 0)
      quota.memory = std::min(quota.memory, bytes);
  };
  for (const fs::path& folder : FoldersOf(root, "")) {
    const auto share = NumbersIn(folder / "cpu.max");
    limit_cores(share[0], share[1]);
    limit_memory(folder / "memory.max");
  }
  for (const fs::path& folder : FoldersOf(root, "cpu")) {
    limit_cores(NumbersIn(folder / "cpu.cfs_quota_us")[0],
                NumbersIn(folder / "cpu.cfs_period_us")[0]);
  }
  for (const fs::path& folder : FoldersOf(root, "memory")) {
    limit_memory(folder / "memory.limit_in_bytes");
  }
  return quota;
}

int UsableCores() {
#ifdef __linux__
  std::array<cpu_set_t, 8> mask{};  // The kernel counts up to 8,192 cores.
  sched_getaffinity(0, sizeof(mask), mask.data());
  const int64_t allowed = CPU_COUNT_S(sizeof(mask), mask.data());
#else
  const int64_t allowed = sysconf(_SC_NPROCESSORS_ONLN);
#endif
  return static_cast<int>(std::clamp<int64_t>(allowed, 1, OwnQuota().cores));
}

int64_t UsableMemory() {
  return std::min<int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), OwnQuota().memory);
}

int64_t ResidentMemory() {
  const auto [mapped, resident, of_files] = NumbersIn("/proc/self/statm");
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

}  // namespace sporadic
