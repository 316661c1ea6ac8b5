#include <gmock/gmock.h>

#include "tests/lab/node_machine.h"
#include "tests/lab/registry/published_release.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

TEST(ReleaseOnANode, TheKubeletPullsTheImageAndTheArchiveRunsWithoutTheHostsLibraries) {
  NodeMachine& node = NodeMachine::Shared();
  const PublishedRelease release;
  node.UninstallChart();
  node.cluster().Kubectl({"label", "node", NodeMachine::kName, "assay.node/cpu.cores-"});
  // The registry's address on the host's loopback becomes the same on the node's.
  const std::string port(Cut(release.registry().address(), ':')->second);
  node.Run(fmt::format("busybox setsid busybox nc -ll -p {0} -e busybox nc 10.0.2.2 {0} </dev/null >/dev/null 2>&1 &",
                       port));
  node.cluster().Helm({"install", "assay", release.chart(), "--version", release.version(), "--plain-http",
                       "--namespace=assay", "--create-namespace", "--set=labelsOnly=true"});
  EXPECT_TRUE(Eventually([&node] { return node.Labels().contains("assay.node/cpu.cores"); }, kNodeTimeout))
      << node.Diagnosis();
  EXPECT_EQ(node.DaemonPod()["spec"]["containers"].items().at(0)["image"].text(), release.image());
  node.UninstallChart();

  // A root with BusyBox and no C library, as on a distribution that shares nothing with Debian.
  node.WriteFile("/other/usr/lib64/libnvidia-ml.so.1", Must(ReadFile(BuildPath("tests/libnvml_stand_in.so"), kMiB)));
  const std::string archive =
      node.Share(Must(ReadFile(release.files().Path(release.archive_name() + ".tar.gz"), 256 * kMiB)));
  // QEMU emulates no NVIDIA card, so a display's folder in sysfs is covered with that of an A100.
  node.WriteFile("/other/run.sh", fmt::format(R"sh(cd /other; mkdir bin proc sys dev opt card
cp /usr/bin/busybox bin/; for name in sh readlink; do ln -s busybox bin/$name; done
busybox tar -xzf {} --strip-components=1 -C opt
for folder in proc sys dev; do mount --rbind /$folder $folder; done
cd card; echo 0x10de >vendor; echo 0x20b0 >device; echo 0x030200 >class; echo 0xa1 >revision; echo 0 >numa_node
ln -s ../../../../bus/pci/drivers/nvidia driver
mount --bind . /other/sys/bus/pci/devices/0000:41:00.0
PATH=/bin /other/bin/busybox chroot /other /opt/assay labels)sh",
                                              archive));
  EXPECT_THAT(Lines(node.Run("busybox unshare -m sh -e /other/run.sh")),
              testing::IsSupersetOf({"assay.node/cpu.cores=4", "assay.node/gpu.nvidia.memory-mib=40960"}));
}

}  // namespace
}  // namespace assay::test
