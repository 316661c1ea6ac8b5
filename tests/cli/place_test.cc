#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

class Place : public testing::Test {
 protected:
  ProcessResult Run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--root", machine.root()});
    return RunAssay(std::move(arguments));
  }

  FakeMachine machine;
};

TEST_F(Place, ShowsWhereARequestWouldGoUnderTheDaemonsSettings) {
  EXPECT_EQ(ToJson(AssayJson({"place", "--root", machine.root(), "--cores=2", "--align=numa", "--taken=1,10"})),
            R"({"cpus":"4-5,12-13","numaNodes":[1],"caches":[1],"threads":4})");
  const std::string config = machine.Write("assay.yaml", "cores: {keepShared: 2, systemCpus: 10}");
  EXPECT_THAT(Run({"place", "--cores=1", "--config", config}).output, HasSubstr(" 3,11\n"));
  EXPECT_THAT(Run({"labels", "--config", config}).output, HasSubstr("assay.node/cores.reservable=5\n"));
}

TEST_F(Place, GoesNearAnInterfaceAPciFunctionOrANumaNode) {
  machine.Link("/sys/class/net/eth0/device", machine.AddFunction({.address = "0000:81:00.0", .numa_node = 1}));
  for (const char* near : {"--near=eth0", "--near=81:00.0", "--near=1-1"}) {
    EXPECT_THAT(Run({"place", "--cores=1", near}).output, HasSubstr(" 4,12\n")) << near;
  }
  EXPECT_THAT(Run({"place", "--cores=1", "--near=eth1"}).errors, HasSubstr("the machine has no interface eth1"));
  EXPECT_EQ(Run({"place", "--cores=1", "--near=../eth0"}).exit_code, 2);
}

TEST_F(Place, NoCoresAreLabelledReservableUnderTheKubeletsStaticPolicy) {
  machine.Write("var/lib/kubelet/cpu_manager_state", R"({"policyName":"none","defaultCpuSet":"","checksum":1})");
  EXPECT_THAT(Run({"labels"}).output, HasSubstr("assay.node/cores.reservable=7\n"));
  machine.Write("var/lib/kubelet/cpu_manager_state", R"({"policyName":"static","defaultCpuSet":"0-15","checksum":1})");
  EXPECT_THAT(Run({"labels"}).output,
              testing::AllOf(HasSubstr("cpu.cores=8"), testing::Not(HasSubstr("cores.reservable"))));
}

TEST_F(Place, TellsARefusalFromBadUsage) {
  const ProcessResult refused = Run({"place", "--cores=1", "--taken=3-15"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.errors, HasSubstr("0 of 7 reservable whole cores free and 2 threads"));
  EXPECT_EQ(Run({"place"}).exit_code, 2);
  for (const char* flag : {"--cores=0", "--cores=two", "--align=socket", "--kind=fast", "--taken=3-1"}) {
    EXPECT_EQ(Run({"place", "--cores=1", flag}).exit_code, 2) << flag;
  }
}

TEST_F(Place, TopologyShowsWhoHoldsWhichCore) {
  machine.Write("var/lib/assay/ledger.json", R"({"version":1,"bootId":"","cores":[
    {"pod":"u","container":"app","namespace":"team","name":"db","cpus":"3-4,11-12","required":false}]})");
  EXPECT_THAT(Run({"topology"}).output, HasSubstr("Reserved CPUs 4,12: pod team/db, container app, best effort\n"));
  EXPECT_THAT(Run({"topology", "-o", "svg"}).output, HasSubstr("Reserved CPUs 3,11"));
  EXPECT_EQ(AssayJson({"topology", "--root", machine.root()})["reservedCores"].items().at(0)["name"].text(), "db");
}

TEST_F(Place, FollowsTheCachesSiblingsAndKindsOfRealMachines) {
  REQUIRE_CORPUS();
  const auto cpus = [](const char* name, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"place", "--root", CorpusMachine(name)});
    return AssayJson(std::move(arguments))["cpus"].text();
  };
  EXPECT_EQ(cpus("epyc-7451-2s-8numa", {"--cores=3", "--align=cache"}), "3-5,51-53");
  EXPECT_EQ(cpus("xeon-gold-6330-2s-smt-interleaved", {"--cores=2"}), "2,4,58,60");
  EXPECT_EQ(cpus("power7-256cpu-smt4-sparse-numa", {"--cores=1"}), "4-7");
  EXPECT_EQ(cpus("core-i7-1370p-hybrid", {"--cores=2", "--kind=efficiency"}), "12-13");
}

}  // namespace
}  // namespace assay::test
