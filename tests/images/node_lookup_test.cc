#include "lib/oci/node_lookup.h"

#include <unistd.h>

#include "extender/view/image_lookup/daemon_client.h"
#include "lib/base/json.h"
#include "lib/rpc/cri_client.h"
#include "tests/images/image_fixture.h"
#include "tests/support/authority.h"
#include "tests/support/fake_machine.h"
#include "tests/support/running_daemon.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// A Node with the chart's own pod, as a kubelet would report it.
class ListedDaemon {
 public:
  ListedDaemon(const ControlPlane& control, std::string node, const LoopbackPort& port)
      : control_(control), node_(std::move(node)) {
    control.CreateNode(node_, {{"kubernetes.io/arch", "s390x"}});
    control.MergePatch("/api/v1/nodes/" + node_, Yaml("spec: {unschedulable: true}"));
    Value pod = control.Get("/apis/apps/v1/namespaces/assay/daemonsets/assay")["spec"]["template"];
    Value container = pod["spec"]["containers"].items().at(0);
    std::vector<Value> ports = container["ports"].items();
    ports.back().At("containerPort") = port.number();
    container.At("ports") = ports;
    pod.At("spec").At("containers") = Value::List({container});
    pod.At("spec").At("nodeName") = node_;
    pod.At("metadata").At("name") = node_;
    control.Create("/api/v1/namespaces/assay/pods", pod);
    control.MergePatch("/api/v1/namespaces/assay/pods/" + node_ + "/status",
                       Yaml("status: {podIP: 127.0.0.1, conditions: [{type: Ready, status: 'True'}]}"));
  }

  // Not through Delete, which throws.
  ~ListedDaemon() {
    control_.Call({"DELETE", "/api/v1/namespaces/assay/pods/" + node_ + "?gracePeriodSeconds=0"});
    control_.Call({"DELETE", "/api/v1/nodes/" + node_});
  }

 private:
  const ControlPlane& control_;
  std::string node_;
};

// A daemon whose node alone can read the nodes' registry: by a credential provider and a certs.d folder.
class LookingDaemon {
 public:
  explicit LookingDaemon(MixedCluster& cluster) : cluster_(cluster) {
    const RealRegistry& registry = cluster.nodes_registry;
    const std::string folder = "/etc/containerd/certs.d/" + registry.address();
    machine.Write(folder + "/private.pem", Must(ReadFile(registry.ca_path(), kMiB)));
    machine.Write(folder + "/hosts.toml", fmt::format("[host.'{}']\nca = 'private.pem'\n", registry.url()));
    machine.Write("/proc/77/comm", "kubelet\n");
    machine.Write("/proc/77/status", "Uid:\t0\t0\t0\t0\nNSpid:\t77\n");
    machine.Write("/proc/77/cmdline",
                  Join(std::vector{"kubelet", "--image-credential-provider-config=/etc/providers.yaml",
                                   "--image-credential-provider-bin-dir", "/opt/providers"},
                       std::string(1, '\0')));
    machine.Write("/etc/providers.yaml", fmt::format(R"(
providers:
- {{name: cloud, apiVersion: credentialprovider.kubelet.k8s.io/v1, matchImages: ['{}'], defaultCacheDuration: 1h,
   args: [/etc/cloud-answer]}})",
                                                     registry.address()));
    machine.Write("/opt/providers/cloud", "#!/bin/sh\ncat >>\"$0.asked\"\ncat \"$1\"\n", 0755);
    Value answer = Yaml("{kind: CredentialProviderResponse, cacheKeyType: Registry}");
    answer.At("auth").At(registry.address()) =
        Value::Map({{"username", RealRegistry::kUser}, {"password", RealRegistry::kPassword}});
    machine.Write("/etc/cloud-answer", ToJson(answer));
  }

  // With the chart's certificates, unless a directory is given.
  void Start(const std::string& tls_directory = "") {
    listed_.emplace(cluster_.control, "looking", Port());
    Value settings = cluster_.ChartSettings("node.yaml", "server");
    settings.At("nodes").At("listen") = Port().address();
    if (!tls_directory.empty()) settings.At("nodes").At("tlsDirectory") = tls_directory;
    process.emplace("looking", machine.root(), cluster_.control.kubeconfig(),
                    std::vector<std::string>{"--image-config", machine.Write("/node.yaml", ToJson(settings))});
    process->AwaitReady();
  }

  // With the certificate of that end, or none. Status 0 if the handshake fails.
  http::Response Ask(const std::string& end, const std::string& body) const {
    const std::string directory =
        cluster_.ChartSettings("node.yaml", end.empty() ? "client" : end)["nodes"]["tlsDirectory"].text();
    const auto read = [&](const char* name) { return Must(ReadFile(directory + name, kMiB)); };
    const http::TlsOptions tls{read("/ca.crt"), end.empty() ? "" : read("/tls.crt"),
                               end.empty() ? "" : read("/tls.key"), std::string(oci::kNodeLookupServer)};
    return AskWith(tls, body);
  }

  static http::Response AskWith(const http::TlsOptions& tls, const std::string& body) {
    return http::Client()
        .Send({"POST", fmt::format("https://{}{}", Port().address(), oci::kNodeLookupPath), {}, body, tls})
        .value_or(http::Response());
  }

  FakeMachine machine;
  std::optional<RunningDaemon> process;

 private:
  // The same for each, since the asking end remembers its daemons for a while.
  static const LoopbackPort& Port() {
    static const LoopbackPort kPort;
    return kPort;
  }

  MixedCluster& cluster_;
  std::optional<ListedDaemon> listed_;
};

TEST_F(ImageTest, AnImageThatOnlyADaemonCanLogInForLandsOnItsArchitecture) {
  const std::string first = cluster_->nodes_registry.Push(space_ + ":1", SingleImage("linux/arm64"));
  const std::string second = cluster_->nodes_registry.Push(space_ + ":2", IndexedImage({"linux/arm64"}));
  LookingDaemon daemon(*cluster_);
  daemon.Start();
  Create(PodOf("held", {first}, kOnAmd64));
  Create(PodOf("first", {first}));
  Create(PodOf("second", {second}));
  EXPECT_EQ(ArchitectureOf("first"), "arm64");
  EXPECT_EQ(ArchitectureOf("second"), "arm64");
  EXPECT_TRUE(StaysPending("held"));
  // One document, so it ran once.
  EXPECT_EQ(Must(ParseJson(daemon.machine.Read("/opt/providers/cloud.asked"), "what the provider was asked")),
            Value::Map({{"apiVersion", "credentialprovider.kubelet.k8s.io/v1"},
                        {"kind", "CredentialProviderRequest"},
                        {"image", first.substr(0, first.size() - 2)}}));

  Create(PodOf("missing", {first + "0"}));
  EXPECT_THAT(EventOf("missing", "ImageNotRead"), HasSubstr("the daemon on looking"));
  EXPECT_THAT(daemon.process->Log(), AllOf(HasSubstr("not found"), Not(HasSubstr(RealRegistry::kPassword))));
}

using NodeLookup = ImageTest;

TEST_F(NodeLookup, AnswersOnlyTheWebhookOnlyAboutListedRegistriesAndOnlyWithPlatforms) {
  const std::string image = cluster_->nodes_registry.Push("app:1", SingleImage("linux/arm64"));
  const auto about = [](const std::string& name) { return ToJson(Value::Map({{"image", name}})); };
  LookingDaemon daemon(*cluster_);
  daemon.Start();
  EXPECT_EQ(daemon.Ask("client", about(image)).body, R"({"platforms":["linux/arm64"]})");
  EXPECT_EQ(daemon.Ask("", about(image)).status, 401);
  // A daemon's certificate is valid for serving alone.
  EXPECT_EQ(daemon.Ask("server", about(image)).status, 401);
  EXPECT_EQ(daemon.Ask("client", about(arm64_)).status, 403);
  EXPECT_EQ(daemon.Ask("client", "[[[[[[").status, 400);
}

TEST_F(NodeLookup, RefusesOtherClientsOfAnAuthorityThatTheAdminSupplies) {
  const Authority authority;
  const Authority::Issued server = authority.IssueServer();
  const Tree tls;
  tls.Write("ca.crt", Must(ReadFile(authority.path(), kMiB)));
  tls.Write("tls.crt", Must(ReadFile(server.certificate, kMiB)));
  tls.Write("tls.key", Must(ReadFile(server.key, kMiB)));
  LookingDaemon daemon(*cluster_);
  daemon.Start(tls.root());
  const auto status_for = [&authority](std::string_view client) {
    return LookingDaemon::AskWith(authority.Trust(authority.IssueClient(std::string(client))), "[[[[[[").status;
  };
  EXPECT_EQ(status_for("stranger"), 403);
  EXPECT_EQ(status_for(oci::kNodeLookupClient), 400);
}

TEST_F(NodeLookup, ASilentDaemonLeavesTimeToAskTheNext) {
  const std::string image = cluster_->nodes_registry.Push(space_ + ":1", SingleImage("linux/arm64"));
  const LoopbackPort silent;
  silent.Hang();
  // Its name puts it first.
  const ListedDaemon dead(cluster_->control, "dead", silent);
  LookingDaemon daemon(*cluster_);
  daemon.Start();
  const Tree files;
  images::Settings settings =
      Must(images::LoadSettings(files.Write("images.yaml", ToJson(cluster_->ChartSettings("images.yaml", "client")))));
  // Shorter than the wait for a connection, so that only the share of the time ends the first question.
  settings.lookup.timeout = std::chrono::seconds(8);
  kube::Client client(Must(kube::LoadKubeconfig({cluster_->control.kubeconfig()})));
  const oci::Image found = Must(images::DaemonClient(client).Inspect(settings, {Must(oci::ParseReference(image))}));
  EXPECT_THAT(oci::ToStrings(found.platforms), testing::ElementsAre("linux/arm64"));
}

TEST_F(NodeLookup, AnImageThatIsOnlyOnANodeIsReadFromItsContainerd) {
  if (!OnPath("containerd") && !Environment("CI")) GTEST_SKIP() << "needs containerd on PATH";
  LookingDaemon daemon(*cluster_);
  const FakeMachine& machine = daemon.machine;
  const std::string socket = machine.Path("/run/containerd/containerd.sock");
  const std::string config =
      machine.Write("/etc/containerd/config.toml", fmt::format(R"(version = 2
      root = "{0}/var/lib/containerd"
      state = "{0}/run/containerd"
      grpc = {{address = "{1}", uid = {2}, gid = {3}}}
      ttrpc = {{address = "{1}.ttrpc", uid = {2}, gid = {3}}}
      [plugins."io.containerd.internal.v1.opt"]
      path = "{0}/opt/containerd"
      [plugins."io.containerd.nri.v1.nri"]
      disable = true
      [plugins."io.containerd.grpc.v1.cri"]
      stream_server_address = "127.0.0.1"
      cni = {{conf_dir = "{0}/etc/cni", bin_dir = "{0}/opt/cni"}}
      containerd = {{snapshotter = "native"}})",
                                                               machine.root(), socket, getuid(), getgid()));
  Service containerd({"containerd", "--config", config}, machine.Path("/containerd.log"));
  containerd.Await([&] { return rpc::CriClient(socket, std::chrono::seconds(10)).GetStatus().has_value(); });
  // As if it had been built on the node, under a name that the registry has for another image.
  const std::string source = cluster_->faulty.Push("built:1", SingleImage("linux/arm64"));
  const std::string image = cluster_->nodes_registry.Push("side-loaded:1", SingleImage("linux/amd64"));
  MustRun({"ctr", "--address", socket, "--namespace=k8s.io", "content", "fetch", "--plain-http", "--all-platforms",
           source});
  MustRun({"ctr", "--address", socket, "--namespace=k8s.io", "images", "tag", source, image});
  daemon.Start();
  const std::string question = ToJson(Value::Map({{"image", image}, {"source", "local"}}));
  ASSERT_TRUE(Eventually([&] { return daemon.Ask("client", question).status == 200; }));

  Value pod = PodOf("app", {});
  pod.At("spec").At("containers").Append(Value::Map({{"name", "c"}, {"image", image}, {"imagePullPolicy", "Never"}}));
  Create(pod);
  EXPECT_EQ(ArchitectureOf("app"), "arm64");
  EXPECT_THAT(ToJson(Pod("app")["spec"]["affinity"]), HasSubstr("arm64"));

  // Without its authority the daemon cannot read the registry, and the copy must not speak for that.
  machine.Remove("/etc/containerd/certs.d");
  Create(PodOf("pulling", {image}, kOnAmd64));
  EXPECT_EQ(ArchitectureOf("pulling"), "amd64");
  EXPECT_THAT(EventOf("pulling", "ImageNotRead"), HasSubstr("HTTP 502"));
}

}  // namespace
}  // namespace assay::test
