#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tests/lab/control_plane.h"

namespace assay::test {

// Stands between a daemon and the real API server, for the faults that the server cannot be made to show.
class FaultProxy {
 public:
  // Given "GET /api/v1/nodes?...", gives a status to answer with, or nothing to pass it on. It may block.
  using Fault = std::function<std::optional<int>(const std::string& request)>;

  explicit FaultProxy(const ControlPlane& cluster);
  ~FaultProxy();

  // The path of a kubeconfig that goes through the proxy.
  std::string Kubeconfig(const std::string& token) const;
  void SetFault(Fault fault);
  // Lists are asked for in pages of this size.
  void SetPageSize(int size);
  void EndWatchesAfterAnEvent();
  // Ends every open watch, and gives how many there were.
  int CutWatches();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay::test
