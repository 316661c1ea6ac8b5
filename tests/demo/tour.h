#pragma once

#include <string>
#include <vector>

// What there is to try in the demo's cluster.
namespace assay::demo {

// The commands to paste into another terminal.
std::string DescribeTour(const std::string& kubeconfig);
// Runs those commands, and prints each with its output. A failure is thrown.
void RunTour(const std::string& kubeconfig);

// The output of `assay` or `kubectl` for that cluster. A failure is thrown.
std::string OutputOf(std::vector<std::string> command, const std::string& kubeconfig);

}  // namespace assay::demo
