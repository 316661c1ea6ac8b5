#include <condition_variable>

#include "extender/core/scheduling_gate.h"
#include "lib/base/json.h"
#include "lib/kube/reflector.h"
#include "tests/bench/bench.h"
#include "tests/lab/registry/mixed_cluster.h"
#include "tests/support/run.h"

namespace assay::bench {
namespace {

constexpr int kBurstPods = 1000;
constexpr int kTimedPods = 500;
constexpr int kReviews = 3000;
// Times the gate without a registry's delay.
constexpr std::string_view kBornGated = "schedulingGates: [{name: assay.node/images}]";

enum class ImagePath : uint8_t { kUnchecked, kChecked, kGated };

// Sees pods lose their gate as a scheduler would: by a watch.
class UngatedPods : private kube::Reflector::Sink {
 public:
  explicit UngatedPods(kube::Client& client) {
    reflector_.emplace(client, kube::Pods().OnNode(""), static_cast<Sink&>(*this));
  }
  ~UngatedPods() override { reflector_.reset(); }

  void Await(const std::string& name) {
    std::unique_lock lock(mutex_);
    if (!seen_.wait_for(lock, std::chrono::minutes(2), [&] { return names_.contains(name); })) {
      throw std::runtime_error(name + " stays gated");
    }
  }

 private:
  void BeginList() override {}
  void Listed(const Value& object) override { Changed(object); }
  void EndList() override {}
  void Deleted(const Value& /*object*/) override {}
  void ListFailed(const Error& /*error*/) override {}
  void Changed(const Value& object) override {
    const std::scoped_lock lock(mutex_);
    if (!kube::ParsePod(object).HasSchedulingGate(admission::kImageGate))
      names_.insert(object["metadata"]["name"].text());
    seen_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable seen_;
  StringSet names_;
  std::optional<kube::Reflector> reflector_;
};

// Over TLS on a kept connection, with a pod as the API server fills it in.
void MeasureWebhook(test::MixedCluster& cluster, const std::string& what, const Value& pod, Figures& figures) {
  Value review = test::Yaml("request: {uid: u, operation: CREATE, namespace: default, kind: {kind: Pod}}");
  review.At("request").At("object") = pod;
  http::ClientRequest request{.method = "POST",
                              .url = fmt::format("https://127.0.0.1:{}/gate", cluster.running().port()),
                              .body = ToJson(review),
                              .tls = {.authority = cluster.webhook().authority()}};
  http::Client session;
  std::vector<double> times;
  for (int i = 0; i <= kReviews; ++i) {
    http::Response reply;
    const double time = MillisecondsOf([&] { reply = test::Must(session.Send(request)); });
    if (reply.body.find("JSONPatch") == std::string::npos) throw std::runtime_error("the webhook says " + reply.body);
    if (i > 0) times.push_back(time);
  }
  figures.push_back({"webhook call p50, " + what, Percentile(times, 0.5), "ms"});
  figures.push_back({"webhook call p99, " + what, Percentile(times, 0.99), "ms", 2});
}

}  // namespace

Figures MeasureGate() {
  if (const std::string missing = test::ControlPlane::MissingPrograms(); !missing.empty()) {
    throw std::runtime_error(missing);
  }
  test::MixedCluster cluster;
  const std::string image = cluster.registry.Push("app:1", test::SingleImage("linux/arm64"));
  kube::Client client(test::Must(kube::LoadKubeconfig({cluster.control.kubeconfig()})));
  const kube::Collection pods{"/api/v1", "pods", "default"};
  UngatedPods ungated(client);
  const auto create = [&](const std::string& name, ImagePath path) {
    Value pod = test::PodOf(name, {image}, path == ImagePath::kGated ? kBornGated : "{}");
    if (path == ImagePath::kUnchecked) pod.At("metadata").At("labels").At("assay.node/check-images") = "false";
    return kube::ParsePod(test::Must(client.Create(pods, std::move(pod))));
  };

  Figures figures;
  for (int i = 0; i < kBurstPods; ++i) create(fmt::format("burst-{}", i), ImagePath::kChecked);
  for (int i = 0; i < kBurstPods; ++i) ungated.Await(fmt::format("burst-{}", i));
  figures.push_back({"registry lookups for 1,000 pods of one image",
                     static_cast<double>(cluster.registry.ManifestRequests("app:1")), "lookups", 1});

  std::map<ImagePath, std::vector<double>> times;
  int gated_though_known = 0;
  for (int i = 0; i < 3 * kTimedPods; ++i) {
    const std::string name = fmt::format("timed-{}", i);
    const auto path = static_cast<ImagePath>(i % 3);
    kube::Pod stored;
    times[path].push_back(MillisecondsOf([&] {
      stored = create(name, path);
      ungated.Await(name);
    }));
    if (path == ImagePath::kChecked && stored.spec.affinity.node_affinity.required.empty()) ++gated_though_known;
  }
  figures.push_back(
      {"pods of a known image without their affinity at creation", static_cast<double>(gated_though_known), "pods", 0});
  figures.push_back({"creation to first sight p50, unchecked", Percentile(times[ImagePath::kUnchecked], 0.5), "ms"});
  figures.push_back({"creation to first sight p99, unchecked", Percentile(times[ImagePath::kUnchecked], 0.99), "ms"});
  figures.push_back({"creation to first sight p50, known image", Percentile(times[ImagePath::kChecked], 0.5), "ms"});
  figures.push_back({"creation to first sight p99, known image", Percentile(times[ImagePath::kChecked], 0.99), "ms"});
  figures.push_back({"creation to ungate p50, cached image", Percentile(times[ImagePath::kGated], 0.5), "ms"});
  figures.push_back({"creation to ungate p99, cached image", Percentile(times[ImagePath::kGated], 0.99), "ms", 50});

  Value pod = test::Must(client.Get(pods, "timed-0"));
  pod.At("metadata").At("labels") = Value::Map();
  MeasureWebhook(cluster, "known image", pod, figures);
  Value container = pod["spec"]["containers"].items().front();
  container.At("resources") = test::Yaml("limits: {cpu: 4, assay.node/reserved-cores: 2}");
  pod.At("spec").At("containers") = Value::List({container});
  MeasureWebhook(cluster, "known image and latch", pod, figures);
  figures.push_back(
      {"the webhook's peak memory", static_cast<double>(cluster.running().StatusFigure("VmHWM")) / 1024, "MiB"});
  return figures;
}

}  // namespace assay::bench
