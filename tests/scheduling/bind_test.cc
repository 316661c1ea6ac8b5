#include <csignal>
#include <future>
#include <list>

#include "allocator/cores/placement_hint.h"
#include "lib/base/hash.h"
#include "lib/base/json.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/leader_elector.h"
#include "tests/lab/fault_proxy.h"
#include "tests/scheduling/fixture.h"
#include "tests/support/authority.h"
#include "tests/support/raw_client.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// The extender is called as a scheduler would call it, and reaches the real API server through a proxy.
class Binding : public PlacementTest {
 protected:
  void TearDown() override {
    unstall_.Raise();
    extender_.reset();
    proxy_.reset();
    PlacementTest::TearDown();
  }

  static std::string LeaseFlag() {
    return "--lease=" + StableHash(testing::UnitTest::GetInstance()->current_test_info()->name());
  }
  void Start(std::vector<std::string> arguments = {}) {
    proxy_.emplace(*cluster_);
    arguments.push_back(LeaseFlag());
    extender_.emplace(proxy_->Kubeconfig(cluster_->admin_token()), std::move(arguments));
    extender_->AwaitServing();
  }
  // Empty for success.
  static std::string BindAt(const RunningExtender& extender, const Value& pod, const std::string& node = "n") {
    const http::Response reply = extender.Call("bind", BindCallBody(pod, node));
    return reply.status == 200 ? Yaml(reply.body)["Error"].text() : fmt::format("{} {}", reply.status, reply.body);
  }
  std::string Bind(const Value& pod, const std::string& node = "n") const { return BindAt(*extender_, pod, node); }
  bool Passes(const PodSketch& pod) const {
    return Yaml(extender_->Call("filter", NodeCallBody(PodObject(pod), {"n"})).body)["NodeNames"].items().size() == 1;
  }
  // That pod's binding waits for unstall_, and then fails.
  void Stall(const std::string& pod) {
    proxy_->SetFault([this, pod](const std::string& request) -> std::optional<int> {
      if (request.find(pod + "/binding") == std::string::npos) return std::nullopt;
      stalled_.Raise();
      unstall_.Wait();
      return 500;
    });
  }

  Wakeup stalled_;
  Wakeup unstall_;
  std::optional<FaultProxy> proxy_;
  std::optional<RunningExtender> extender_;
};

TEST_F(Binding, ThePlacementArrivesInTheSameWriteAsTheNode) {
  AddNode({"n", VacantReport({1, 4})});
  Start();
  Value pod = PodObject({.name = "p", .cores = 2, .alignment = "numa", .promised_numa_node = 0});
  pod = AddPod(pod);
  std::string first_sight;
  ASSERT_EQ(Bind(pod), "");
  Must(client_->Call(
      {.verb = kube::Verb::kWatch,
       .collection = kube::Pods().OnNode("n"),
       .query = {{"watch", "true"}, {"resourceVersion", pod["metadata"]["resourceVersion"].text()}},
       .on_data = [&](std::string_view bytes) { return (first_sight += bytes).find('\n') == std::string::npos; }}));
  const Value event = Must(ParseJson(Lines(first_sight).at(0), "the event"));
  EXPECT_THAT(CoresByNumaNode(event["object"]["metadata"]["annotations"][kPlacementAnnotation].text()),
              ElementsAre(Pair(1, 2)))
      << "and what the pod's author wrote there is passed over";
  EXPECT_EQ(Bind(pod), "") << "a repeat changes nothing";
}

TEST_F(Binding, ABindThatFailsReleasesItsCoresAtOnce) {
  AddNode({"n", VacantReport({2})});
  Start();
  Stall("first");
  unstall_.Raise();
  EXPECT_THAT(Bind(AddPod({"first", 2})), HasSubstr("HTTP 500"));
  EXPECT_EQ(Bind(AddPod({"second", 2})), "");
}

TEST_F(Binding, OneStalledWriteHoldsUpNoOtherBindAndNoFilter) {
  std::vector<Value> pods;
  for (int i = 0; i < 199; ++i) {
    AddNode({fmt::format("n{}", i), VacantReport({2})});
    pods.push_back(AddPod({fmt::format("p{}", i), 2}));
  }
  AddNode({"n", VacantReport({3})});
  Start();
  Stall("slow");
  const Value slow_pod = AddPod({"slow", 2});
  auto slow = std::async(std::launch::async, [&] { return Bind(slow_pod); });
  ASSERT_TRUE(stalled_.Wait(std::chrono::minutes(1)));
  EXPECT_TRUE(Passes({"small", 1}));
  EXPECT_FALSE(Passes({"large", 2}));
  std::vector<std::future<std::string>> binds;
  binds.reserve(pods.size());
  for (size_t i = 0; i < pods.size(); ++i) {
    binds.push_back(std::async(std::launch::async, [&, i] { return Bind(pods[i], fmt::format("n{}", i)); }));
  }
  for (auto& bind : binds) EXPECT_EQ(bind.get(), "");
  unstall_.Raise();
  EXPECT_NE(slow.get(), "");
}

TEST_F(Binding, SimultaneousBindsSucceedAsFarAsThereIsRoom) {
  AddNode({"four", VacantReport({4})});
  AddNode({"three", VacantReport({3})});
  Start();
  for (const auto& [node, expected] : std::map<std::string, int>{{"four", 2}, {"three", 1}}) {
    const Value first = AddPod({node + "-a", 2});
    const Value second = AddPod({node + "-b", 2});
    auto other = std::async(std::launch::async, [&, name = node] { return Bind(first, name); });
    const std::vector<std::string> errors = {Bind(second, node), other.get()};
    EXPECT_EQ(std::ranges::count(errors, ""), expected) << Join(errors, "; ");
  }
}

TEST_F(Binding, APodDeletedWhileTheWatchWasDownIsFreedByTheNextList) {
  AddNode({"n", VacantReport({2})});
  Start();
  ASSERT_EQ(Bind(AddPod({"p", 2})), "");
  std::atomic<bool> expired = false;
  proxy_->SetFault([&](const std::string& request) -> std::optional<int> {
    if (request.find("/pods?") == std::string::npos || request.find("watch=") == std::string::npos) return std::nullopt;
    stalled_.Raise();
    unstall_.Wait();
    return expired.exchange(true) ? std::nullopt : std::optional(410);
  });
  ASSERT_TRUE(Eventually([&] { return stalled_.raised() || (proxy_->CutWatches(), false); }));
  DeletePod("p");
  EXPECT_FALSE(Passes({"next", 2}));
  unstall_.Raise();
  EXPECT_TRUE(Eventually([&] { return Passes({"next", 2}); }));
  proxy_->SetFault(nullptr);
}

TEST_F(Binding, AnExtenderThatDiesMidBindLeavesNothingLocked) {
  AddNode({"n", VacantReport({2})});
  Start();
  Stall("first");
  const Value first = AddPod({"first", 2});
  auto doomed = std::async(std::launch::async, [&] { return Bind(first); });
  ASSERT_TRUE(stalled_.Wait(std::chrono::minutes(1)));
  extender_->Stop(SIGKILL);
  EXPECT_NE(doomed.get(), "");
  const std::string lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/" + LeaseFlag().substr(8);
  const auto restarted = SteadyClock::now();
  extender_->Start();
  extender_->AwaitServing();
  EXPECT_GT(SteadyClock::now() - restarted, std::chrono::seconds(4)) << "the first binding could still land";
  EXPECT_EQ(Bind(AddPod({"second", 2})), "");
  EXPECT_EQ(cluster_->Get(lease)["spec"]["leaseTransitions"].integer(), 0) << "it did not wait out its own lease";
}

TEST_F(Binding, AfterARestartItRequeuesThePodsThatItMayHaveRefused) {
  AddNode({"n", VacantReport({2})});
  for (const Value& pod : {AddPod({"refused", 2}), AddPod(PodSketch{"ordinary"})}) {
    cluster_->MergePatch(fmt::format("/api/v1/namespaces/default/pods/{}/status", pod["metadata"]["name"].text()),
                         Yaml("status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}"));
  }
  Start();
  EXPECT_TRUE(Eventually([this] { return Pod("refused")["metadata"]["annotations"].Has("assay.node/woken"); }));
  EXPECT_FALSE(Pod("ordinary")["metadata"]["annotations"].Has("assay.node/woken"));
}

TEST_F(Binding, AfterARestartItClearsItsOwnNominationsAndNoneOfTheSchedulers) {
  for (const std::string name : {"ours", "theirs"}) {
    AddPod({name, 2});
    cluster_->MergePatch(fmt::format("/api/v1/namespaces/default/pods/{}/status", name),
                         Yaml(fmt::format("{{metadata: {{annotations: {{assay.node/nominated-node: ours}}}}, "
                                          "status: {{nominatedNodeName: {}}}}}",
                                          name)));
  }
  // It does not wait for the extender to serve, which pending pods put off.
  extender_.emplace(cluster_->kubeconfig(), std::vector{LeaseFlag()});
  for (const char* name : {"ours", "theirs"}) {
    EXPECT_TRUE(Eventually([&] { return !Pod(name)["metadata"]["annotations"].Has("assay.node/nominated-node"); }));
  }
  EXPECT_EQ(Pod("ours")["status"]["nominatedNodeName"].text(), "");
  EXPECT_EQ(Pod("theirs")["status"]["nominatedNodeName"].text(), "theirs");
}

TEST_F(Binding, ItIsNotReadyAndBindsNothingUntilItHasListedThePods) {
  AddNode({"n", VacantReport({2})});
  proxy_.emplace(*cluster_);
  proxy_->SetFault([](const std::string& request) {
    return request.find("/pods?") == std::string::npos ? std::nullopt : std::optional(500);
  });
  extender_.emplace(proxy_->Kubeconfig(cluster_->admin_token()), std::vector{LeaseFlag()});
  AwaitKnown(*extender_, "nodes", 1);
  EXPECT_EQ(extender_->Get("/healthz").status, 200);
  EXPECT_EQ(extender_->Get("/readyz").status, 503);
  EXPECT_THAT(Bind(AddPod({"p", 2})), HasSubstr("503"));
  EXPECT_TRUE(Passes({"ordinary"}));
  EXPECT_EQ(extender_->Call("filter", NodeCallBody(PodObject({"ordinary"}), {"n"})).headers["connection"], "close");
  proxy_->SetFault(nullptr);
  EXPECT_TRUE(Eventually([this] { return extender_->Get("/readyz").status == 200; }));
}

// The standby's watch on pods brings nothing, so only a fresh list can tell it of the first's bind.
TEST_F(Binding, AReplicaThatTakesOverCountsWhatTheLastOneBound) {
  AddNode({"n", VacantReport({4, 4})});
  RunningExtender first(cluster_->kubeconfig(), {LeaseFlag()});
  first.AwaitServing();
  proxy_.emplace(*cluster_);
  proxy_->SetFault([this](const std::string& request) -> std::optional<int> {
    if (request.find("/pods?") == std::string::npos || request.find("watch=") == std::string::npos) return std::nullopt;
    stalled_.Raise();
    unstall_.Wait();
    return 500;
  });
  extender_.emplace(proxy_->Kubeconfig(cluster_->admin_token()), std::vector{LeaseFlag()});
  ASSERT_TRUE(stalled_.Wait(std::chrono::minutes(1)));
  ASSERT_EQ(BindAt(first, AddPod({"a", 3, "numa"})), "");
  const Value second = AddPod({"b", 3, "numa"});
  EXPECT_THAT(Bind(second), HasSubstr("503"));
  EXPECT_EQ(extender_->Get("/readyz").status, 503);
  EXPECT_EQ(first.Stop(SIGTERM), 0);
  extender_->AwaitServing();
  EXPECT_EQ(Bind(second), "");
  EXPECT_NE(PlacementOf("a"), PlacementOf("b"));
  EXPECT_THAT(Bind(AddPod({"c", 3, "numa"})), HasSubstr("too few free cores"));
}

TEST_F(Binding, BesideASchedulerItServesOnlyWhileThatHoldsItsLease) {
  AddNode({"n", VacantReport({4})});
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
  const auto hand_to = [&](const std::string& host) {
    cluster_->MergePatch(leases + "/followed", Yaml(fmt::format("spec: {{holderIdentity: '{}_1234'}}", host)));
  };
  cluster_->Create(leases, Yaml("{metadata: {name: followed}, spec: {holderIdentity: elsewhere_1}}"));
  extender_.emplace(cluster_->kubeconfig(), std::vector<std::string>{LeaseFlag(), "--follow-lease=followed"});
  ASSERT_TRUE(Eventually([this] { return extender_->Get("/readyz").status == 200; }));
  const Value pod = AddPod({"p", 1});
  EXPECT_THAT(Bind(pod), HasSubstr("does not hold the lease"));
  hand_to(kube::HostName());
  extender_->AwaitServing();
  EXPECT_EQ(Bind(pod), "");
  hand_to(kube::HostName() + "-2");
  EXPECT_TRUE(Eventually([this] { return extender_->Metric("assay_extender_serving") == 0; }));
}

TEST_F(Binding, OnlyTheNamedClientMayBind) {
  AddNode({"n", VacantReport({4})});
  const Authority authority;
  const Authority::Issued own = authority.IssueServer();
  Start({"--tls-cert=" + own.certificate, "--tls-key=" + own.key, "--client-ca=" + authority.path(),
         "--client-name=kube-*"});
  const std::string body = BindCallBody(AddPod({"p", 1}), "n");
  const auto status_for = [&](const Authority::Issued& client) {
    const std::string url = fmt::format("https://127.0.0.1:{}/v1/bind", extender_->port());
    return Must(http::Client().Send({.method = "POST", .url = url, .body = body, .tls = authority.Trust(client)}))
        .status;
  };
  EXPECT_EQ(status_for({}), 403);
  EXPECT_EQ(status_for(authority.IssueClient("someone")), 403);
  EXPECT_EQ(NodeOf("p"), "");
  EXPECT_EQ(status_for(authority.IssueClient("kube-scheduler")), 200);
  EXPECT_EQ(NodeOf("p"), "n");
}

TEST_F(Binding, BadRequestsGet4xxWithinAMemoryCapAndHoldUpNobody) {
  AddNode({"n", VacantReport({4})});
  Start();
  const int64_t before = extender_->StatusFigure("VmHWM");
  std::list<RawClient> unfinished;
  const std::string megabyte = fmt::format("100000\r\n{}\r\n", std::string(kMiB, ' '));
  for (int i = 0; i < 40; ++i) {
    const RawClient& client = unfinished.emplace_back(extender_->port());
    client.Send("POST /v1/filter HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (int sent = 0; sent < (i == 0 ? 9 : 7); ++sent) client.Send(megabyte);
  }
  EXPECT_TRUE(Passes({"p", 1}));
  EXPECT_EQ(unfinished.front().Receive().status, 413);
  for (const char* verb : {"filter", "prioritize", "preempt", "bind"}) {
    for (const std::string& body : {std::string("{"), std::string(400'000, '['), std::string(2 * kMiB, '[')}) {
      EXPECT_EQ(RawClient(extender_->port()).Post(fmt::format("/v1/{}", verb), body).status, 400) << verb;
    }
  }
  EXPECT_LT(extender_->StatusFigure("VmHWM") - before, 64 * 1024) << "KiB, for 280 MiB of bodies";
  EXPECT_GE(extender_->Metric("assay_extender_refused_requests_total", "429"), 1);
}

}  // namespace
}  // namespace assay::test
