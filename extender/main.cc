#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "extender/admission/service.h"
#include "extender/claims/service.h"
#include "extender/options.h"
#include "lib/base/flags.h"
#include "lib/base/log.h"

namespace assay::extender {
namespace {

const Wakeup* stop_on_signal = nullptr;

const Wakeup& HandleSignals() {
  static const Wakeup kStop;
  stop_on_signal = &kStop;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop_on_signal->Raise(); };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return kStop;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
void TuneHeap() {
  // Every call needs the same few large buffers. Handed back to the kernel each time, they would cost more in page
  // faults than the call does in all.
  mallopt(M_MMAP_THRESHOLD, 4 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 16 * kMiB);
  // Each connection has a thread, and each arena would keep as much.
  mallopt(M_ARENA_MAX, 2);
}
// NOLINTEND(concurrency-mt-unsafe)

Status Serve(Options options) {
  ServiceOptions& service = options.service;
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(options.kubeconfig));
  if (service.lease.in_namespace.empty()) service.lease.in_namespace = connection.default_namespace;
  if (service.followed_lease && service.followed_lease->in_namespace.empty()) {
    service.followed_lease->in_namespace = connection.default_namespace;
  }
  TuneHeap();
  const Wakeup& stop = HandleSignals();
  EnableLogTimestamps();
  if (options.has_image_config) {
    LogWarning("--image-config has no effect without --gate: the webhook checks images, in assay-extender --gate");
  }
  kube::Client client(std::move(connection));
  return Service(client, std::move(service)).Run(stop);
}

Status Main(const std::vector<std::string>& words) {
  if (std::ranges::count(words, "--gate") > 0) return admission::Run(words, HandleSignals());
  if (std::ranges::count(words, "--immediate-allocation") > 0) return claims::Run(words, HandleSignals());
  ASSAY_ASSIGN(Options options, ParseOptions(words));
  if (!options.message.empty()) return WriteAll(STDOUT_FILENO, options.message, "standard output");
  return Serve(std::move(options));
}

}  // namespace
}  // namespace assay::extender

int main(int argc, char** argv) { return assay::ExitCode(assay::extender::Main({argv + 1, argv + argc})); }
