#include <sporadic/internal/quota.h>

#include "support/support.h"

namespace sporadic::test {
namespace {

using ::testing::FieldsAre;

/// Sample files, as Linux writes them.
class Quotas : public ::testing::Test {
 protected:
  void Write(const std::string& path, const std::string& line) const {
    std::filesystem::create_directories((root / path).parent_path());
    root.Write(path, line + "\n");
  }

  void UseVersion2(const std::string& group, const std::string& mounted = "/") const {
    Write("proc/self/cgroup", "0::" + group);
    Write("proc/self/mountinfo",
          "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
          "30 22 0:26 " +
              mounted + " /sys/fs/cgroup rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw");
  }

  /// As Docker has it: the container's group is the top of each mount.
  void UseVersion1() const {
    Write("proc/self/cgroup",
          "12:cpuset:/docker/ab\n5:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab\n"
          "1:name=systemd:/docker/ab\n0::/system.slice/containerd.service");
    Write("proc/self/mountinfo",
          "40 31 0:29 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
          "41 31 0:30 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
          "42 31 0:31 /docker/ab /sys/fs/cgroup/memory ro master:9 - cgroup cgroup rw,memory");
    Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  }

  Quota quota() const { return ReadQuota(root.path()); }

  const ScratchFolder root;
};

TEST_F(Quotas, NoFilesSetNoLimit) { EXPECT_THAT(quota(), FieldsAre(INT64_MAX, INT64_MAX)); }

TEST_F(Quotas, OfVersion2) {
  UseVersion2("/");
  Write("sys/fs/cgroup/cpu.max", "max 100000");
  Write("sys/fs/cgroup/memory.max", "max");
  EXPECT_THAT(quota(), FieldsAre(INT64_MAX, INT64_MAX));
  Write("sys/fs/cgroup/memory.max", "536870912");
  for (const auto& [share, cores] : {std::pair("1000", 1), {"200000", 2}, {"250000", 3}}) {
    Write("sys/fs/cgroup/cpu.max", share + std::string(" 100000"));
    EXPECT_THAT(quota(), FieldsAre(cores, 512 << 20));
  }
}

TEST_F(Quotas, TheTightestGroupAboveCounts) {
  UseVersion2("/kubepods/pod:1/server");
  Write("sys/fs/cgroup/kubepods/cpu.max", "1600000 100000");
  Write("sys/fs/cgroup/kubepods/memory.max", "1000");
  Write("sys/fs/cgroup/kubepods/pod:1/cpu.max", "200000 50000");
  Write("sys/fs/cgroup/kubepods/pod:1/server/cpu.max", "max 100000");
  Write("sys/fs/cgroup/kubepods/pod:1/server/memory.max", "2000");
  Write("sys/fs/cgroup/kubepods/pod:2/cpu.max", "100000 100000");
  EXPECT_THAT(quota(), FieldsAre(4, 1000));
}

TEST_F(Quotas, AMountOfAnotherGroupDoesNotCount) {
  UseVersion2("/ours", "/theirs");
  Write("sys/fs/cgroup/memory.max", "1000");
  EXPECT_THAT(quota(), FieldsAre(INT64_MAX, INT64_MAX));
}

TEST_F(Quotas, OfVersion1) {
  UseVersion1();
  Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_THAT(quota(), FieldsAre(INT64_MAX, 9223372036854771712));
  Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824");
  EXPECT_THAT(quota(), FieldsAre(2, 1 << 30));
}

TEST_F(Quotas, WhatMakesNoSenseSetsNoLimit) {
  UseVersion2("/");
  Write("sys/fs/cgroup/cpu.max", "100000 0");
  Write("sys/fs/cgroup/memory.max", "");
  EXPECT_THAT(quota(), FieldsAre(INT64_MAX, INT64_MAX));
}

}  // namespace
}  // namespace sporadic::test
