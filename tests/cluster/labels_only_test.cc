#include "lib/base/json.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/cluster/daemon_fixture.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(DaemonTest, WithLabelsOnlyARestartKeepsNfdsLabelsAndWithdrawsTheCores) {
  const auto nfd_labels = [this] {
    StringMap labels = Labels();
    std::erase_if(labels, [](const auto& label) { return !label.first.starts_with("feature.node.kubernetes.io/"); });
    return labels;
  };
  const auto offers_cores = [this] { return Node()["status"]["capacity"].Has("assay.node/reserved-cores"); };
  WriteFeatures("site", "rack=12");
  FakeRuntime runtime(machine_);
  StartReady();
  runtime.Accept();
  ASSERT_TRUE(Eventually(offers_cores));
  const StringMap before = nfd_labels();
  ASSERT_THAT(before, testing::Contains(testing::Key("feature.node.kubernetes.io/rack")));

  Configure("{labelsOnly: true, cores: {enabled: true}}");
  ASSERT_TRUE(Eventually([this] { return testing::Value(daemon_->Log(), HasSubstr("takes a restart")); }));
  EXPECT_EQ(daemon_->Metric("assay_config_valid"), 1);
  EXPECT_TRUE(offers_cores());
  daemon_.reset();
  StartReady();
  ASSERT_TRUE(Eventually([&] { return ReadyCondition()["reason"].text() == "LabelsOnly" && !offers_cores(); }));
  AwaitInventory();
  EXPECT_EQ(ReadyCondition()["status"].text(), "True");
  EXPECT_EQ(nfd_labels(), before);
  EXPECT_THAT(ToJson(Node()["metadata"]), Not(HasSubstr("assay.node/cores")));
  EXPECT_THAT(daemon_->Log(), testing::AllOf(HasSubstr("no reserved cores"), Not(HasSubstr("warning"))));
  EXPECT_EQ(DoctorOnThisNode(), "");
}

}  // namespace
}  // namespace assay::test
