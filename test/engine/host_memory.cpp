#include "engine/host_memory.h"

#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

TEST_CASE("free memory is the least that the machine and the control groups leave", "[host]") {
  const Scratch root;
  const auto free_bytes = [&] { return free_host_bytes(root / ""); };
  write_file(root / "proc/meminfo", "MemTotal: 900 kB\nMemFree: 10 kB\nMemAvailable:     500 kB\n");
  CHECK(free_bytes() == 512'000);

  write_file(root / "proc/self/cgroup", "7:cpu:/other\n4:memory:/docker/x\n0::/slurm/job/step\n");
  write_file(root / "sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
  CHECK(free_bytes() == 512'000);

  write_file(root / "sys/fs/cgroup/slurm/job/memory.max", "300000\n");
  write_file(root / "sys/fs/cgroup/slurm/job/memory.stat", "anon 1000\nfile 290000\n");
  CHECK(free_bytes() == 299'000);

  // A container sees its own group at the top, under whatever name the host has for it.
  write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "200000\n");
  write_file(root / "sys/fs/cgroup/memory/memory.stat", "rss 5\ntotal_rss 50\n");
  CHECK(free_bytes() == 199'950);
}

}  // namespace
}  // namespace dither::test
