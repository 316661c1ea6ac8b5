#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "lib/base/flags.h"
#include "tests/demo/demo_cluster.h"
#include "tests/demo/tour.h"
#include "tests/support/paths.h"

namespace assay::demo {
namespace {

constexpr std::string_view kKubeconfigHeading = "# Written by ./dev demo, which removes it when it ends.\n";

struct DemoOptions {
  // Gets the kubeconfig and the map.
  std::string directory;
  // Nothing for until a signal.
  std::optional<Milliseconds> duration;
  bool tour = false;

  std::string kubeconfig() const { return directory + "/kubeconfig"; }
};

const Wakeup* stop_on_signal = nullptr;

// The servers are in process groups of their own, so Ctrl-C reaches only this process, which then ends them.
const Wakeup& StopOnSignals() {
  static const Wakeup kStop;
  stop_on_signal = &kStop;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop_on_signal->Raise(); };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaction(signal, &action, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return kStop;
}

Result<DemoOptions> ReadDemoOptions(const Arguments& arguments) {
  DemoOptions options{.directory = AbsolutePath(arguments.Get("dir").value_or(test::BuildPath("demo"))),
                      .tour = arguments.Has("tour")};
  if (options.tour) options.duration = Milliseconds(0);
  if (const auto text = arguments.Get("for")) {
    const auto duration = ParseDuration(*text);
    if (!duration || duration->count() < 0) {
      return Fail(Error::Kind::kUsage, "--for is {}; give a time such as 10m or 0s", Quoted(*text));
    }
    options.duration = std::chrono::duration_cast<Milliseconds>(*duration);
  }
  return options;
}

// Two demos would overwrite and remove each other's kubeconfig.
Result<Descriptor> LockDirectory(const std::string& path) {
  ASSAY_TRY(MakeDirectories(path));
  Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return SystemFailure(path, errno);
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    return Invalid("another demo is using {}; end it, or give --dir", path);
  }
  return directory;
}

// One that a killed demo has left behind.
bool IsDemoKubeconfig(const std::string& path) {
  return ReadFile(path, kMiB).value_or("").starts_with(kKubeconfigHeading);
}

void RunDemo(const DemoOptions& options) {
  const Wakeup& stop = StopOnSignals();
  DemoCluster cluster(stop);
  if (!cluster.Start()) return;
  const std::string map = options.directory + "/map.html";
  test::Must(ReplaceFile(map, OutputOf({"assay", "map"}, cluster.kubeconfig())));
  if (options.tour) {
    RunTour(cluster.kubeconfig());
  } else {
    std::cout << "\n$ assay nodes\n" << OutputOf({"assay", "nodes"}, cluster.kubeconfig());
  }
  std::cout << "\nThe map of this cluster, for a browser: " << map << '\n';
  if (options.duration != Milliseconds(0)) {
    std::cout << "\nThe cluster runs " << (options.duration ? "for the time given, or " : "")
              << "until Ctrl-C. To try in another terminal:\n\n"
              << DescribeTour(options.kubeconfig());
  }
  std::cout.flush();
  const std::string kubeconfig = test::Must(ReadFile(cluster.kubeconfig(), kMiB));
  test::Must(ReplaceFile(options.kubeconfig(), fmt::format("{}{}", kKubeconfigHeading, kubeconfig), 0600));
  cluster.Serve(options.duration);
}

Status Main(const std::vector<std::string>& words) {
  const Program program{"./dev demo",
                        "[FLAGS]",
                        "Runs assay on a real control plane on loopback, with this machine and made-up servers.",
                        {{"tour", "", "run the suggested commands, show their output and end"},
                         {"for", "DURATION", "end after so long, such as 10m or 0s; by default at Ctrl-C"},
                         {"dir", "DIR", "where the map and the kubeconfig go; build/demo by default"}}};
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, program));
  if (!line.message.empty()) {
    std::cout << line.message;
    return {};
  }
  ASSAY_ASSIGN(const DemoOptions options, ReadDemoOptions(line.arguments));
  ASSAY_ASSIGN(const Descriptor lock, LockDirectory(options.directory));
  std::error_code ignored;
  if (std::filesystem::exists(options.kubeconfig(), ignored) && !IsDemoKubeconfig(options.kubeconfig())) {
    return Invalid("{} is not a demo's, and would be overwritten; give another --dir", options.kubeconfig());
  }
  std::filesystem::remove(options.kubeconfig(), ignored);
  Status ran;
  try {
    RunDemo(options);
  } catch (const std::exception& error) {
    ran = Unavailable("{}", error.what());
  }
  std::filesystem::remove(options.kubeconfig(), ignored);
  std::cerr << "\nThe cluster is stopped, and its files are removed.\n";
  return ran;
}

}  // namespace
}  // namespace assay::demo

int main(int argc, char** argv) { return assay::ExitCode(assay::demo::Main({argv + 1, argv + argc})); }
