#include <algorithm>
#include <random>

#include "lib/base/json.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_cluster.h"
#include "tests/support/raw_client.h"
#include "tests/support/run.h"
#include "tests/support/running_extender.h"

namespace assay::bench {
namespace {

constexpr int kTargetNodes = 5000;
constexpr std::array<std::string_view, 5> kPodKinds = {"asks for nothing", "runtime handler", "best-effort cores",
                                                       "aligned cores", "two aligned containers"};

// No two pods in a row ask for the same.
Value PodOfKind(size_t kind, int serial, std::mt19937& random) {
  const int cores = 1 + static_cast<int>(random() % 8);
  test::PodSketch sketch{.name = fmt::format("pod-{}", serial)};
  if (kind == 1) sketch.runtime_class = "c0";
  if (kind == 2) sketch.best_effort = cores;
  if (kind >= 3) sketch = {sketch.name, cores, random() % 2 == 0 ? "numa" : "cache"};
  Value pod = test::PodObject(sketch);
  if (kind == 4) pod.At("spec").At("containers").Append(test::ContainerObject("helper", 1 + cores % 3, 8));
  return pod;
}

// The two round trips, without the time that a scheduler would take to write the calls and read the replies.
double TimeOnePod(const test::RawClient& client, const Value& pod, std::string_view names) {
  const auto body = [&pod](std::string_view list) {
    return fmt::format(R"({{"Pod":{},"Nodes":null,"NodeNames":{}}})", ToJson(pod), list);
  };
  const auto post = [&client](std::string_view path, const std::string& call, std::string& reply) {
    return MillisecondsOf([&] {
      test::RawClient::Answer answer = client.Post(path, call);
      if (answer.status != 200) throw std::runtime_error(fmt::format("{}: {} {}", path, answer.status, answer.body));
      reply = std::move(answer.body);
    });
  };
  std::string passed;
  std::string scores;
  const double filter = post("/v1/filter", body(names), passed);
  const size_t first = passed.rfind('[', passed.find("\"ip-"));
  const std::string_view survivors = std::string_view(passed).substr(first, passed.find(']', first) + 1 - first);
  if (std::ranges::count(survivors, ',') < 50)
    throw std::runtime_error("the extender passes too few nodes to be timed");
  return filter + post("/v1/prioritize", body(survivors), scores);
}

std::string ShuffledNames(int nodes) {
  std::vector<std::string> names(nodes);
  for (int i = 0; i < nodes; ++i) names[i] = MadeUpNodeName(i);
  std::ranges::shuffle(names, std::mt19937(1));
  return ToJson(names);
}

// A server that sends a filter call back as it came, and gives no scores.
double BareRoundTrips(const std::string& names, int pods) {
  const auto server = test::Must(http::Server::Start(
      {.address = "127.0.0.1:0",
       .routes = {
           {"POST", "/v1/filter", [](const http::Request& request) { return http::Reply{.body = request.body}; }},
           {"POST", "/v1/prioritize", [](const http::Request& /*request*/) { return http::Reply{.body = "[]"}; }}}}));
  const test::RawClient client(server->port());
  std::vector<double> times(pods);
  for (double& time : times) time = TimeOnePod(client, Value::Map(), names);
  return Percentile(times, 0.5);
}

double PeakMib(const test::RunningExtender& extender) {
  return static_cast<double>(extender.StatusFigure("VmHWM")) / 1024;
}

void MeasureCalls(MadeUpCluster::Size size, Figures& figures) {
  const MadeUpCluster cluster(size);
  const test::RunningExtender extender(cluster.Kubeconfig());
  extender.AwaitServing(std::chrono::minutes(10));
  const std::string names = ShuffledNames(size.nodes);
  const test::RawClient client(extender.port());
  const int pods = size.nodes > kTargetNodes ? 500 : 3000;
  std::mt19937 random(2);
  std::vector<double> all;
  std::array<std::vector<double>, kPodKinds.size()> by_kind;
  for (int i = 0; i < pods; ++i) {
    const size_t kind = i % kPodKinds.size();
    all.push_back(TimeOnePod(client, PodOfKind(kind, i, random), names));
    by_kind.at(kind).push_back(all.back());
  }
  const auto target = [&size](double value) {
    return size.nodes == kTargetNodes ? std::optional(value) : std::nullopt;
  };
  const std::string name = fmt::format("filter plus prioritize, {} nodes", size.nodes);
  figures.push_back({name + ", p50", Percentile(all, 0.5), "ms"});
  figures.push_back({name + ", p99", Percentile(all, 0.99), "ms", target(5)});
  for (size_t kind = 0; kind < kPodKinds.size() && size.nodes == kTargetNodes; ++kind) {
    figures.push_back({fmt::format("{}, p50, {}", name, kPodKinds.at(kind)), Percentile(by_kind.at(kind), 0.5), "ms"});
  }
  figures.push_back({fmt::format("bare echo of {} names, p50", size.nodes), BareRoundTrips(names, pods / 5), "ms"});
  figures.push_back({fmt::format("extender's peak memory, {} nodes, {} pods, {} with cores", size.nodes,
                                 size.nodes * size.pods_per_node, size.nodes * size.holders_per_node),
                     PeakMib(extender), "MiB", target(100)});
}

}  // namespace

Figures MeasureExtenderCalls() {
  Figures figures;
  for (const MadeUpCluster::Size size : {MadeUpCluster::Size{500, 30, 6}, {kTargetNodes, 30, 6}, {50'000, 3, 2}}) {
    MeasureCalls(size, figures);
  }
  const MadeUpCluster cluster({kTargetNodes, 30, 30});
  const test::RunningExtender extender(cluster.Kubeconfig());
  extender.AwaitServing(std::chrono::minutes(10));
  figures.push_back({"extender's peak memory, 5000 nodes, 150000 pods, all with cores", PeakMib(extender), "MiB", 100});
  return figures;
}

}  // namespace assay::bench
