#include "tests/lab/node_machine.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lib/base/json.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr std::string_view kDaemonPods =
    "/api/v1/namespaces/assay/pods?labelSelector=app.kubernetes.io/component=daemon";

// One emulator thread: with several, the guest's kernel can panic while it patches its own code.
constexpr std::string_view kHardware = R"(
-accel tcg,thread=single -machine q35 -cpu Nehalem -smp 8,sockets=2,cores=2,threads=2 -m 4G
-nodefaults -display none -serial file:/dev/stdout -no-reboot
-object memory-backend-ram,id=memory0,size=2G -numa node,nodeid=0,cpus=0-3,memdev=memory0
-object memory-backend-ram,id=memory1,size=2G -numa node,nodeid=1,cpus=4-7,memdev=memory1
-device virtio-blk-pci,bus=pcie.0,drive=disk
-device virtio-net-pci,bus=pcie.0,netdev=network,romfile=
-device virtio-9p-pci,bus=pcie.0,fsdev=share,mount_tag=share
-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off
-device pcie-root-port,id=spare,bus=pcie.0,chassis=3
-device pxb-pcie,id=bridge0,bus=pcie.0,bus_nr=64,numa_node=0 -device pcie-root-port,id=port0,bus=bridge0,chassis=1
-device pxb-pcie,id=bridge1,bus=pcie.0,bus_nr=128,numa_node=1 -device pcie-root-port,id=port1,bus=bridge1,chassis=2
-device virtio-gpu-pci,id=display0,bus=port0,aer=on -device virtio-gpu-pci,id=display1,bus=port1,aer=on
)";

// The emulator keeps translated code by its address, so addresses must not be random. The rest is work that a kernel
// can do without here; the default clock, for one, is a device that is slow to emulate.
constexpr std::string_view kKernelOptions =
    "console=ttyS0 quiet panic=-1 norandmaps nokaslr randomize_kstack_offset=off mitigations=off init_on_alloc=0 "
    "hardened_usercopy=off lsm=capability,bpf audit=0 nowatchdog cryptomgr.notests transparent_hugepage=never "
    "numa_balancing=disable psi=0 no_timer_check tsc=reliable clocksource=tsc pcie_ports=native";

Descriptor TakeTurn() {
  const std::string path = std::filesystem::temp_directory_path() / "assay-node.lock";
  Descriptor lock(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666));
  if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  std::cerr << "waiting for the emulated node that holds " << path << '\n';
  if (flock(lock.get(), LOCK_EX) != 0) throw std::runtime_error("cannot lock " + path);
  return lock;
}

template <class Address>
Descriptor Connect(const Address& address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  Descriptor peer(socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval timeout{.tv_sec = std::chrono::duration_cast<std::chrono::seconds>(kNodeTimeout).count()};
  setsockopt(peer.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  if (connect(peer.get(), generic, sizeof address) != 0) throw std::runtime_error("the emulated node is gone");
  return peer;
}

// What arrives before `end`, which must be the last thing sent.
std::string ReadUntil(const Descriptor& peer, std::string_view end) {
  std::string text;
  while (!text.ends_with(end)) {
    std::array<char, 4 * kKiB> buffer;
    const ssize_t count = read(peer.get(), buffer.data(), buffer.size());
    if (count <= 0) throw std::runtime_error("the emulated node stopped answering after: " + text);
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  return text.substr(0, text.size() - end.size());
}

bool IsReady(const Value& object) {
  return std::ranges::any_of(object["status"]["conditions"].items(), [](const Value& condition) {
    return condition["type"].text() == "Ready" && condition["status"].text() == "True";
  });
}

}  // namespace

bool Soon(const std::function<bool()>& condition) { return Eventually(condition, kNodeTimeout / 2); }

NodeMachine::NodeMachine(NodeOptions options)
    : options_(std::move(options)), lock_(TakeTurn()), cluster_({.feature_gates = options_.feature_gates}) {
  const std::string guest(Trim(MustRun({SourcePath("tests/lab/guest")})));
  files_.Write("share/kubeconfig",
               KubeconfigInside(cluster_.CertificateKubeconfig(fmt::format("system:node:{}", kName), "system:nodes")));
  files_.Write(
      "share/settings",
      fmt::format("NODE_NAME={}\nAPI_PORT={}\nKUBELET_PORT={}\nFEATURE_GATES={}\nCGROUP_DRIVER={}\nCONTAINERD={}\n",
                  kName, cluster_.port(), kubelet_port_.number(), options_.feature_gates,
                  options_.systemd ? "systemd" : "cgroupfs", options_.containerd));
  std::filesystem::copy(SourcePath("tests/lab/guest_init"), files_.Path("share/init"));
  std::filesystem::copy(guest + "/busybox.tar", files_.Path("share"));

  // QEMU keeps what the guest writes to its disk in TMPDIR.
  qemu_.emplace(QemuCommand(guest), files_.Path("console.log"), StringMap{{"TMPDIR", files_.root()}});
  cluster_.StartControllers();
  cluster_.StartScheduler();
  try {
    qemu_->Await([this] { return IsReady(cluster_.Find(fmt::format("/api/v1/nodes/{}", kName)).value_or(Value())); },
                 kNodeTimeout);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + Diagnosis());
  }
}

NodeMachine& NodeMachine::Shared(const NodeOptions& options) {
  static std::optional<NodeMachine> shared;
  if (!shared || shared->options_ != options) shared.emplace(options);
  return *shared;
}

std::vector<std::string> NodeMachine::QemuCommand(const std::string& guest) const {
  std::vector<std::string> command = {
      "qemu-system-x86_64",
      "-kernel",
      guest + "/kernel",
      "-initrd",
      guest + "/initrd",
      "-append",
      std::string(kKernelOptions),
      "-drive",
      fmt::format("id=disk,if=none,file={}/disk,format=raw,snapshot=on,cache=unsafe", guest),
      "-fsdev",
      "local,id=share,security_model=none,path=" + files_.Path("share"),
      "-netdev",
      fmt::format("user,id=network,ipv6=off,hostfwd=tcp:{}-:2323,hostfwd=tcp:{}-:{}", command_port_.address(),
                  kubelet_port_.address(), kubelet_port_.number()),
      "-monitor",
      fmt::format("unix:{},server,nowait", files_.Path("monitor"))};
  for (const std::string_view word : Words(kHardware)) command.emplace_back(word);
  return command;
}

std::string NodeMachine::KubeconfigInside(const std::string& path) const {
  Value kubeconfig = Yaml(Must(ReadFile(path, kMiB)));
  Value entry = kubeconfig["clusters"].items().front();
  entry.At("cluster").At("server") = fmt::format("https://10.0.2.2:{}", cluster_.port());
  kubeconfig.At("clusters") = Value::List({entry});
  return ToJson(kubeconfig);
}

std::string NodeMachine::Share(std::string_view content) {
  const std::string path = fmt::format("/share/file-{}", serial_++);
  files_.Write(path, content);
  return path;
}

ProcessResult NodeMachine::TryRun(std::string_view script) {
  const std::string path = Share(script);
  const Descriptor shell = Connect(sockaddr_in{.sin_family = AF_INET,
                                               .sin_port = htons(static_cast<uint16_t>(command_port_.number())),
                                               .sin_addr = {htonl(INADDR_LOOPBACK)}});
  Must(WriteAll(shell.get(), fmt::format("sh -e {0} </dev/null >{0}.out 2>&1; echo $?; exit\n", path), "the node"));
  const int exit_code = ParseInteger<int>(ReadUntil(shell, "\n")).value_or(-1);
  return {.exit_code = exit_code, .output = files_.Read(path + ".out")};
}

std::string NodeMachine::Run(std::string_view script) {
  ProcessResult result = TryRun(script);
  if (result.exit_code != 0) throw std::runtime_error(fmt::format("{}: {}", script, result.output));
  return std::move(result.output);
}

void NodeMachine::WriteFile(const std::string& path, std::string_view content, unsigned mode) {
  const std::string source = Share(content);
  Run(fmt::format(
      R"sh(target=$(cat {}); mkdir -p "${{target%/*}}/"; cp {} /.new; chmod {:o} /.new; mv /.new "$target")sh",
      Share(path), source, mode));
}

std::string NodeMachine::Monitor(std::string_view command) const {
  constexpr std::string_view kPrompt = "(qemu) ";
  sockaddr_un address{.sun_family = AF_UNIX};
  files_.Path("monitor").copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor monitor = Connect(address);
  ReadUntil(monitor, kPrompt);
  Must(WriteAll(monitor.get(), fmt::format("{}\n", command), "the monitor"));
  // The first line is the command's echo.
  const std::string answer = ReadUntil(monitor, kPrompt);
  return answer.substr(answer.find('\n') + 1);
}

void NodeMachine::Unplug(const std::string& id) const {
  // QEMU refuses while the guest is still powering up the slot.
  Await("the slot of " + id, [&] { return Monitor("device_del " + id).find("guest is busy") == std::string::npos; });
  Await("the removal of " + id,
        [&] { return Monitor("info pci").find(fmt::format("id \"{}\"", id)) == std::string::npos; });
}

void NodeMachine::Restart(const std::string& service) {
  const char* answers = service == "kubelet" ? "wget -q -O /dev/null http://127.0.0.1:10248/healthz" : "ctr version";
  Run(fmt::format(
      "old=$(cat /run/{}.pid); kill $old; while kill -0 $old; do sleep 0.2; done; until {}; do sleep 0.5; done",
      service, answers));
}

void NodeMachine::ConfigureKubelet(std::string_view settings) {
  Run(fmt::format("cd /var/lib/kubelet; cat lab.yaml {} >config.yaml; rm -f cpu_manager_state memory_manager_state",
                  Share(settings)));
  Restart("kubelet");
}

void NodeMachine::LoadImage(const std::string& archive) {
  Run("ctr --namespace k8s.io images import " + Share(Must(ReadFile(archive, 1024 * kMiB))));
}

void NodeMachine::InstallChart(const std::string& values) {
  if (!image_loaded_) {
    MustRun({SourcePath("tools/image"), "--from-build", BuildPath(""), "--output", files_.Path("assay.tar")});
    LoadImage(files_.Path("assay.tar"));
    image_loaded_ = true;
  }
  InstallRelease(values);
  AwaitRollout();
}

void NodeMachine::InstallChartWithoutDaemon(const std::string& values) {
  Value changed = values.empty() ? Value::Map() : Yaml(values);
  changed.At("nodeSelector").At("kubernetes.io/hostname") = "none";
  InstallRelease(ToJson(changed));
  Await("the daemon's pod to go", [this] { return DaemonPod().is_null(); });
}

void NodeMachine::InstallRelease(const std::string& values) {
  webhook_.reset();
  // Each pod is costly here, so the controller for NFD's objects runs only if `values` turns it on.
  const std::string defaults = files_.Write("values.yaml", "nfdController: {enabled: false}");
  cluster_.Helm({"upgrade", "--install", "assay", SourcePath("daemonset/chart"), "--namespace=assay",
                 "--create-namespace", "--reset-values", "--set=gate.replicas=0", "--values=" + defaults, "--values=-"},
                values);
  StartWebhook();
}

void NodeMachine::StartWebhook() {
  if (cluster_.Find("/apis/apps/v1/namespaces/assay/deployments/assay-gate")) webhook_.emplace(cluster_);
}

void NodeMachine::UpgradeChart() {
  const std::string uid = DaemonPod()["metadata"]["uid"].text();
  webhook_.reset();
  cluster_.Helm({"upgrade", "assay", SourcePath("daemonset/chart"), "--namespace=assay", "--reset-then-reuse-values",
                 "--set-string=podAnnotations.replaces=" + uid});
  StartWebhook();
  AwaitRollout();
  if (DaemonPod()["metadata"]["uid"].text() == uid) throw std::runtime_error("the upgrade left the daemon's pod alone");
}

void NodeMachine::AwaitRollout() const {
  Await("the daemon's pod to be Ready", [this] {
    const Value set = cluster_.Get("/apis/apps/v1/namespaces/assay/daemonsets/assay");
    const Value& status = set["status"];
    return status["observedGeneration"] == set["metadata"]["generation"] &&
           status["updatedNumberScheduled"].integer() == 1 && status["numberReady"].integer() == 1;
  });
}

void NodeMachine::UninstallChart() {
  webhook_.reset();
  cluster_.Helm({"uninstall", "assay", "--namespace=assay", "--ignore-not-found"});
  Await("the daemon's pod to go", [this] { return DaemonPod().is_null(); });
}

Value NodeMachine::DaemonPod() const {
  const Value pods = cluster_.Get(std::string(kDaemonPods));
  return pods["items"].items().empty() ? Value() : pods["items"].items().front();
}

Value NodeMachine::Pod(const std::string& name, const std::string& space) const {
  return cluster_.Get(fmt::format("/api/v1/namespaces/{}/pods/{}", space, name));
}

void NodeMachine::AwaitPodReady(const std::string& name, const std::string& space) const {
  Await(fmt::format("the pod {} to be Ready", name), [&] { return IsReady(Pod(name, space)); });
}

std::string NodeMachine::Exec(const std::string& pod, std::vector<std::string> command,
                              const std::string& space) const {
  command.insert(command.begin(), {"exec", "--namespace=" + space, pod, "--"});
  return cluster_.Kubectl(std::move(command));
}

std::string NodeMachine::Logs(const std::string& pod, const std::string& space) const {
  return cluster_.Kubectl({"logs", "--all-containers", "--namespace=" + space, pod});
}

std::string NodeMachine::Diagnosis() const {
  std::vector<std::string> tail = {"tail", "-n", "15", files_.Path("console.log")};
  for (const char* name : {"containerd", "kubelet"}) tail.push_back(files_.Path(fmt::format("share/{}.log", name)));
  std::string text = Must(RunProcess({tail})).output + cluster_.Kubectl({"events", "--all-namespaces"});
  if (const Value pod = DaemonPod(); !pod.is_null()) {
    text += cluster_.Call({.path = fmt::format("/api/v1/namespaces/assay/pods/{}/log", pod["metadata"]["name"].text())})
                .body.text();
  }
  return text;
}

void NodeMachine::Await(std::string_view what, const std::function<bool()>& condition) const {
  if (Eventually(condition, kNodeTimeout)) return;
  throw std::runtime_error(fmt::format("gave up waiting for {}\n{}", what, Diagnosis()));
}

}  // namespace assay::test
