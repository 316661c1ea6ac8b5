#include <gmock/gmock.h>

#include "agent/isolation/record_file.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

TEST(UndoIsolation, RestoresWhatTheRecordListsOnceTheDaemonIsGone) {
  const Tree root;
  const auto undo = [&root](const std::string& flag = "--output=text") {
    return RunAssay({"undo-isolation", "--root", root.root(), flag});
  };
  EXPECT_THAT(undo().errors, HasSubstr("has no /proc"));
  root.Write("proc/sys/kernel/random/boot_id", "now\n");
  EXPECT_EQ(undo().output, "nothing to undo\n");
  EXPECT_FALSE(root.Host().Exists("/var"));

  root.Write("sys/fs/cgroup/kubepods/cpuset.cpus.exclusive", "2-3,7\n");
  root.Write("proc/irq/default_smp_affinity", "f3\n");
  root.Write("proc/irq/9/smp_affinity_list", "1\n");
  root.Write("var/lib/assay/isolation.json", R"({"version":1,"bootId":"now","partitions":["/kubepods/gone"],
"exclusiveCpus":[{"cgroup":"/kubepods","cpus":"2-3"}],
"values":[{"path":"/proc/irq/default_smp_affinity","original":"0-7","written":["0-1,4-7"]},
{"path":"/proc/irq/9/smp_affinity_list","original":"0-7","written":["0-1,4-7"]}]})");
  {
    agent::HostRecordFile of_daemon(root.Host());
    Must(of_daemon.Load());
    EXPECT_THAT(undo().errors, HasSubstr("uninstall that first"));
    EXPECT_THAT(undo("--dry-run").output, HasSubstr("/proc/irq/default_smp_affinity"));
    EXPECT_EQ(root.Read("proc/irq/default_smp_affinity"), "f3\n");
  }
  EXPECT_EQ(Yaml(undo("--output=json").output), Yaml(R"(
restored:
- {path: /sys/fs/cgroup/kubepods/cpuset.cpus.exclusive, value: "7"}
- {path: /proc/irq/default_smp_affinity, value: "0-7"})"));
  EXPECT_EQ(root.Read("proc/irq/default_smp_affinity"), "ff\n");
  EXPECT_EQ(root.Read("proc/irq/9/smp_affinity_list"), "1\n");
  EXPECT_FALSE(root.Host().Exists("/var/lib/assay/isolation.json"));

  root.Write("var/lib/assay/isolation.json", "torn");
  EXPECT_THAT(undo().errors, HasSubstr("a reboot undoes everything"));
}

}  // namespace
}  // namespace assay::test
