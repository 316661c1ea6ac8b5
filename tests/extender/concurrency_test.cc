#include <httplib.h>

#include <atomic>
#include <thread>

#include "extender/admission/controllers.h"
#include "extender/admission/webhook.h"
#include "extender/scheduler/pod_watch.h"
#include "extender/scheduler/routes.h"
#include "extender/view/cluster_informers.h"
#include "lib/base/json.h"
#include "tests/extender/view_fixture.h"
#include "tests/support/tree.h"

// The extender and the gate under calls from several threads while their watches bring changes. They run in this
// process, so that ThreadSanitizer sees them.
namespace assay::extender {
namespace {

// Lists and watches the objects that a test puts, grants every Lease, and passes writes to pods to the test.
class InProcessApiServer {
 public:
  // Gives the HTTP status. Called from several threads.
  using OnPodWrite = std::function<int(const std::string& name, const Value& body)>;

  explicit InProcessApiServer(const OnPodWrite& on_pod_write) {
    const auto write_pod = [on_pod_write](const httplib::Request& request, httplib::Response& response) {
      response.status = on_pod_write(request.matches[1], test::Must(ParseJson(request.body, "the request")));
      response.body = "{}";
    };
    const auto accept = [](const httplib::Request& /*request*/, httplib::Response& response) { response.body = "{}"; };
    server_.new_task_queue = [] { return new httplib::ThreadPool(32); };
    server_.set_keep_alive_max_count(1);
    server_.Post(".*/pods/([^/]+)/binding", write_pod).Patch(".*/pods/([^/]+)", write_pod);
    server_.Get(".*/leases/.*", accept).Put(".*/leases/.*", accept).Post(".*/events", accept);
    server_.Get(".*/pods/([^/]+)", [this](const httplib::Request& request, httplib::Response& response) {
      const MutexLock lock(mutex_);
      response.body = objects_["pods"][request.matches[1]];
    });
    server_.Get(".*/([a-z]+)", [this](const httplib::Request& request, httplib::Response& response) {
      response.body = request.has_param("watch")
                          ? Watch(request.matches[1], std::stoul(request.get_param_value("resourceVersion")))
                          : List(request.matches[1]);
    });
    client_.emplace(kube::Connection{fmt::format("http://127.0.0.1:{}", server_.bind_to_any_port("127.0.0.1"))});
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    test::Eventually([this] { return server_.is_running(); });
  }
  ~InProcessApiServer() {
    closing_.Raise();
    server_.stop();
    thread_.join();
  }

  kube::Client& client() { return *client_; }
  void Put(const std::string& resource, Value object) {
    const MutexLock lock(mutex_);
    object.At("metadata").At("resourceVersion") = std::to_string(events_.size() + 1);
    objects_[resource][object["metadata"]["name"].text()] = ToJson(object);
    events_.emplace_back(resource, fmt::format("{{\"type\":\"MODIFIED\",\"object\":{}}}\n", ToJson(object)));
  }

 private:
  std::string List(const std::string& resource) {
    const MutexLock lock(mutex_);
    std::vector<std::string> items;
    for (const auto& [name, object] : objects_[resource]) items.push_back(object);
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})", events_.size(), Join(items, ","));
  }
  std::string Watch(const std::string& resource, size_t next) {
    std::string lines;
    while (lines.empty() && !closing_.Wait(Milliseconds(2))) {
      const MutexLock lock(mutex_);
      for (; next < events_.size(); ++next) {
        if (events_[next].first == resource) lines += events_[next].second;
      }
    }
    return lines;
  }

  Mutex mutex_;
  std::map<std::string, StringMap> objects_ ASSAY_GUARDED_BY(mutex_);
  std::vector<std::pair<std::string, std::string>> events_ ASSAY_GUARDED_BY(mutex_);
  Wakeup closing_;
  httplib::Server server_;
  std::optional<kube::Client> client_;
  std::thread thread_;
};

// Runs `work` for each index below `count` on four threads, and `churn` on a fifth until that is done.
void RunConcurrently(int count, const std::function<void(int)>& work, const std::function<void(int)>& churn) {
  const std::jthread churner([&churn](const std::stop_token& stop) {
    for (int round = 0; !stop.stop_requested(); ++round) {
      churn(round);
      std::this_thread::sleep_for(Milliseconds(2));
    }
  });
  std::atomic<int> next = 0;
  std::array<std::jthread, 4> workers;
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (int index = next++; index < count; index = next++) work(index);
    });
  }
}

// Six nodes with two NUMA nodes of seven cores each have room for 36 pods of two aligned cores, and 60 ask.
TEST(Concurrency, SchedulerRoutesFillEveryNumaNodeAndReserveNoCoreTwice) {
  const auto pod_named = [](const std::string& name) { return PodObject({name, 2, "numa"}); };
  const std::vector<std::string> nodes = {"n0", "n1", "n2", "n3", "n4", "n5"};
  Mutex mutex;
  std::map<std::pair<std::string, int>, int> reserved;
  StringSet refused_once;
  InProcessApiServer api([&](const std::string& name, const Value& binding) {
    const MutexLock lock(mutex);
    // Each pod's first binding is refused, and its cores must come back.
    if (refused_once.insert(name).second) return 403;
    const std::string& node = binding["target"]["name"].text();
    const Value& placement = binding["metadata"]["annotations"][kPlacementAnnotation];
    for (const auto& [numa_node, cores] : test::CoresByNumaNode(placement.text())) reserved[{node, numa_node}] += cores;
    Value pod = pod_named(name);
    pod.At("spec").At("nodeName") = node;
    pod.At("metadata").At("annotations").At(kPlacementAnnotation) = placement;
    api.Put("pods", pod);
    return 201;
  });
  for (const std::string& node : nodes) api.Put("nodes", test::NodeObject({node, VacantReport({7, 7})}));

  metrics::Registry metrics;
  ClusterView view({});
  const ClusterInformers informers(api.client(), view);
  Nominator nominator(api.client(), view, metrics, [] { return true; });
  PodWatch pod_watch(api.client(), view, nominator, {});
  pod_watch.Restart();
  SchedulerRoutes routes(api.client(), view, nominator, metrics,
                         {.check_serving = [] { return Status(); },
                          .authorize_bind = [](const http::Peer& /*peer*/) { return Status(); },
                          .on_filter = [&pod_watch](const kube::Pod& pod) { pod_watch.RecordFilterCall(pod); }});
  ASSERT_TRUE(test::Eventually([&view] { return view.synced(); }));

  const auto call = [&routes](Verb verb, std::string body) {
    const http::Reply reply = routes.Handle(verb, {std::move(body)});
    EXPECT_EQ(reply.status, 200) << reply.body;
    return ParseJson(reply.body, "the reply").value_or(Value());
  };
  // As the scheduler does, but all threads pick the first feasible node, so that their binds collide.
  const auto schedule = [&](int index) {
    const Value pod = pod_named(fmt::format("p{}", index));
    api.Put("pods", pod);
    for (int attempt = 0; attempt < 100; ++attempt) {
      const std::vector<std::string> feasible =
          call(Verb::kFilter, test::NodeCallBody(pod, nodes))["NodeNames"].ToStrings();
      if (feasible.empty()) return;
      call(Verb::kPrioritize, test::NodeCallBody(pod, feasible));
      if (call(Verb::kBind, test::BindCallBody(pod, feasible.front()))["Error"].text().empty()) return;
    }
  };
  RunConcurrently(60, schedule, [&](int round) {
    const std::string handler = fmt::format("h{}", round % 5);
    api.Put("nodes", test::NodeObject({nodes[round % nodes.size()], VacantReport({7, 7}), {handler}}));
    api.Put("runtimeclasses", Value::Map({{"metadata", StringMap{{"name", "c"}}}, {"handler", handler}}));
    view.TakePodsToRequeue(SteadyClock::now());
  });
  // Cores that came back after the last filter call are still free.
  for (int index = 60; index < 64; ++index) schedule(index);

  const MutexLock lock(mutex);
  EXPECT_EQ(reserved.size(), 2 * nodes.size());
  for (const auto& [place, cores] : reserved) EXPECT_EQ(cores, 6) << place.first << ", NUMA node " << place.second;
}

// The pods' image is never pulled, and a ready pod runs it on arm64. Every other pod's namespace has opted out.
TEST(Concurrency, TheWebhookGatesEachPodAndTheControllerUngatesItOnceWithItsOwnAffinity) {
  constexpr int kPods = 40;
  const auto pod_object = [](const std::string& name, const std::string& in_namespace) {
    return Value::Map({{"metadata", StringMap{{"name", name}, {"namespace", in_namespace}, {"uid", name}}},
                       {"spec", test::Yaml("containers: [{image: app, imagePullPolicy: Never}]")}});
  };
  Mutex mutex;
  StringSet failed_once;
  std::multimap<std::string, kube::NodeAffinity> patched;
  InProcessApiServer api([&](const std::string& name, const Value& patch) {
    const MutexLock lock(mutex);
    if (failed_once.insert(name).second) return 500;
    patched.emplace(name, kube::ParsePod(patch).spec.affinity.node_affinity);
    return 200;
  });
  const auto put_objects = [&](int round) {
    Value ready = pod_object("ready", "default");
    ready.At("spec").At("nodeName") = "arm";
    ready.At("status") = test::Yaml("conditions: [{type: Ready, status: 'True'}]");
    api.Put("nodes", test::NodeObject({.name = "arm", .labels = {{"kubernetes.io/arch", "arm64"}}}));
    api.Put("pods", ready);
    api.Put("namespaces",
            test::Yaml(fmt::format("metadata: {{name: out, labels: {{assay.node/check-images: 'false', round: r{}}}}}",
                                   round)));
  };
  put_objects(0);

  const test::Tree files;
  metrics::Registry metrics;
  admission::Controllers controllers(
      api.client(), metrics,
      {.lease = {"assay", "assay-gate", "this-replica"},
       .own_namespace = "assay",
       .image_settings = test::Must(images::LoadSettings(files.Write("images.yaml", "deadline: 5m"))),
       .daemons = kube::Pods().InNamespace("assay")});
  admission::Webhook webhook(
      metrics, {{.own_namespace = "assay", .mark = true, .latch = true}, controllers.nodes(), controllers.images()});
  const auto create = [&](int index) {
    const std::string name = fmt::format("p{}", index);
    Value pod = pod_object(name, index % 2 == 0 ? "default" : "out");
    Value request = test::Yaml("{operation: CREATE, kind: {kind: Pod}}");
    request.At("uid") = name;
    request.At("namespace") = pod["metadata"]["namespace"];
    request.At("object") = pod;
    const Value response = test::Yaml(webhook.Handle({ToJson(Value::Map({{"request", request}}))}).body)["response"];
    ASSERT_EQ(response["uid"].text(), name);
    const Value patch = test::Yaml(DecodeBase64(response["patch"].text()).value_or(""));
    // A pod of the namespace that has opted out gets no gate once the webhook knows that namespace.
    ASSERT_TRUE(index % 2 == 1 || ToJson(patch).find("assay.node/images") != std::string::npos);
    pod.At("spec").At("schedulingGates") = test::Yaml("[{name: assay.node/images}]");
    api.Put("pods", pod);
    std::this_thread::sleep_for(Milliseconds(50));
  };
  RunConcurrently(kPods, create, [&](int round) {
    put_objects(round);
    if (round == 0) files.Write("images.yaml", "deadline: 6m");
  });

  EXPECT_TRUE(test::Eventually([&] { return controllers.images()->settings()->deadline == std::chrono::minutes(6); }));
  ASSERT_TRUE(test::Eventually([&] {
    const MutexLock lock(mutex);
    return patched.size() >= kPods;
  }));
  const kube::NodeAffinity prefers_arm64{
      .preferred = {{100, {{{"kubernetes.io/arch", kube::Operator::kIn, {"arm64"}}}}}}};
  const MutexLock lock(mutex);
  for (int index = 0; index < kPods; ++index) {
    const std::string name = fmt::format("p{}", index);
    ASSERT_EQ(patched.count(name), 1) << name;
    EXPECT_EQ(patched.find(name)->second, index % 2 == 0 ? prefers_arm64 : kube::NodeAffinity()) << name;
  }
}

}  // namespace
}  // namespace assay::extender
