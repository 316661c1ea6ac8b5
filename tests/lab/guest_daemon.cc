#include "tests/lab/guest_daemon.h"

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <iostream>

#include "lib/base/json.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr std::string_view kGuestDaemonAddress = "127.0.0.1:8080";

// Packs the programs, stripped, with the libraries that they load. The node's own C library is newer, and serves.
constexpr std::string_view kPackPrograms = R"(
cd "$1"; shift; mkdir bin lib
for program; do strip -o "bin/${program##*/}" "$program"; done
ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|resolv|pthread|dl|rt)\.so/ { print $3 }' | sort -u | xargs cp -t lib
tar -cf programs.tar bin lib)";

std::string GuestKubeconfig(NodeMachine& node) {
  Value request = Yaml("spec: {expirationSeconds: 86400, boundObjectRef: {apiVersion: v1, kind: Node}}");
  request.At("spec").At("boundObjectRef").At("name") = NodeMachine::kName;
  const Value grant = node.cluster().Create("/api/v1/namespaces/assay/serviceaccounts/assay/token", request);
  return node.KubeconfigInside(node.cluster().WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}})));
}

}  // namespace

GuestDaemon::GuestDaemon(NodeMachine& node) : node_(node), directory_("/opt/assay"), flags_("--isolate-cores") {
  Install({BuildPath("bin/assayd"), BuildPath("bin/assay")});
  node_.WriteFile("/usr/bin/assay",
                  fmt::format("#!/bin/sh\nLD_LIBRARY_PATH={0}/lib exec {0}/bin/assay \"$@\"\n", directory_), 0755);
}

GuestDaemon::GuestDaemon(NodeMachine& node, const std::string& commit)
    : node_(node), directory_("/opt/assay-" + commit) {
  const ProcessResult build =
      Must(RunProcess({.arguments = {SourcePath("tests/lab/release"), commit}, .deadline = std::chrono::minutes(30)}));
  if (build.exit_code != 0) throw std::runtime_error(build.errors);
  // The first release opens libcurl by itself, so it needs the libraries of today's programs too.
  Install({std::string(Trim(build.output)), BuildPath("bin/assay")});
}

GuestDaemon::~GuestDaemon() {
  try {
    if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
      std::cerr << node_.Run(fmt::format("tail -n 40 {}/log", directory_));
    }
    Stop(SIGTERM);
  } catch (const std::runtime_error& error) {
    std::cerr << error.what() << '\n';
  }
}

void GuestDaemon::Install(const std::vector<std::string>& programs) {
  if (node_.TryRun("test -d " + directory_).exit_code != 0) {
    const Tree packed;
    std::vector<std::string> command = {"sh", "-ec", std::string(kPackPrograms), "pack", packed.root()};
    command.insert(command.end(), programs.begin(), programs.end());
    MustRun(std::move(command));
    node_.Run(fmt::format("mkdir {0}; tar -xf {1} -C {0}", directory_,
                          node_.Share(Must(ReadFile(packed.Path("programs.tar"), 1024 * kMiB)))));
  }
  node_.WriteFile(directory_ + "/kubeconfig", GuestKubeconfig(node_));
  node_.WriteFile(directory_ + "/log", "");
}

void GuestDaemon::Start(const std::string& config) {
  node_.WriteFile(directory_ + "/config.yaml", config);
  node_.Run(StartCommand());
}

void GuestDaemon::Stop(int signal) { node_.Run(StopCommand(signal)); }

std::string GuestDaemon::StartCommand() const {
  return fmt::format(
      "LD_LIBRARY_PATH={0}/lib {0}/bin/assayd --node-name={1} --kubeconfig={0}/kubeconfig --config={0}/config.yaml "
      "--listen={2} {3} >>{0}/log 2>&1 & echo $! >{0}/pid\n",
      directory_, NodeMachine::kName, kGuestDaemonAddress, flags_);
}

// A process that has ended has no program, even before it is reaped.
std::string GuestDaemon::StopCommand(int signal) const {
  return fmt::format(
      "if [ -e {0}/pid ]; then pid=$(cat {0}/pid); rm {0}/pid; kill -{1} $pid || true; "
      "while [ -e /proc/$pid/exe ]; do sleep 0.05; done; fi\n",
      directory_, signal);
}

std::string GuestDaemon::Get(std::string_view path) {
  const ProcessResult result = node_.TryRun(fmt::format("wget -qO- http://{}{}", kGuestDaemonAddress, path));
  return result.exit_code == 0 ? result.output : "";
}

std::string GuestDaemon::Log() { return node_.Run(fmt::format("cat {}/log", directory_)); }

}  // namespace assay::test
