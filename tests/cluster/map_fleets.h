#pragma once

#include <random>
#include <string>
#include <vector>

#include "cli/map/page.h"
#include "cli/map/page_data.h"
#include "tests/support/sketched_node.h"

// The made-up fleets that the map's page is tested and pictured with.
namespace assay::test {

inline const ServerModel kTrainingServer = {"training", "AMD EPYC 7543", 2, 4, 8, 4};
inline const ServerModel kServingServer = {"serving", "Intel Xeon Gold 6326", 2, 1, 16, 1, "L40S"};
inline const ServerModel kGeneralServer = {"general", "Ampere Altra", 1, 1, 80};

inline std::string FinishMapPage(const cli::fleet_map::PageData& data) {
  return cli::fleet_map::RenderPage(data.ToJsonText({.time = *ParseTimestamp("2025-03-04T09:30:00Z")}));
}

inline std::string MapPageOf(const std::vector<SketchedNode>& nodes) {
  cli::fleet_map::PageData data;
  for (const SketchedNode& node : nodes) data.Add(node);
  return FinishMapPage(data);
}

// gpu-2 has an unhealthy GPU and two stranded ones, and gpu-3 an old driver.
inline std::vector<SketchedNode> EightNodes() {
  std::vector<SketchedNode> nodes;
  nodes.reserve(8);
  const auto add = [&nodes](const char* name, const ServerModel& model, const char* zone) -> SketchedNode& {
    SketchedNode& node = nodes.emplace_back(name, model);
    node.node.labels["zone"] = zone;
    return node;
  };
  const auto run = [](SketchedNode& node, const char* pod, int numa_node, int cores, int first_gpu, int gpus) {
    node.HoldCores(pod, numa_node, cores);
    node.HoldGpus(pod, first_gpu, gpus);
  };
  SketchedNode& gpu1 = add("gpu-1", kTrainingServer, "a");
  run(gpu1, "ml/pretrain-0", 0, 24, 0, 4);
  run(gpu1, "ml/pretrain-1", 1, 24, 4, 4);
  SketchedNode& gpu2 = add("gpu-2", kTrainingServer, "a");
  run(gpu2, "ml/finetune-0", 0, 16, 0, 2);
  gpu2.HoldCores("data/tokenizer", 0, 15);
  run(gpu2, "ml/evaluate", 1, 8, 4, 1);
  run(gpu2, "research/notebook", 1, 4, 5, 1);
  gpu2.HoldCores("web/thumbnails", 1, 3, false);
  gpu2.SetFault(7, {FaultReason::kXid, "it has raised Xid 79"});
  SketchedNode& gpu3 = add("gpu-3", kTrainingServer, "b");
  run(gpu3, "ml/finetune-1", 0, 16, 0, 2);
  gpu3.facts["driver/gpu.nvidia"] = "nvidia 535.183.01";
  SketchedNode& gpu4 = add("gpu-4", kTrainingServer, "b");
  run(gpu4, "ml/distill", 0, 8, 0, 1);
  run(gpu4, "ml/reward-model", 0, 12, 1, 2);
  run(gpu4, "ml/embeddings", 1, 16, 4, 2);
  SketchedNode& serve1 = add("serve-1", kServingServer, "a");
  run(serve1, "api/chat-0", 0, 8, 0, 1);
  run(serve1, "api/speech-0", 1, 12, 1, 1);
  run(add("serve-2", kServingServer, "b"), "api/chat-1", 1, 8, 1, 1);
  SketchedNode& arm1 = add("arm-1", kGeneralServer, "a");
  arm1.HoldCores("db/postgres-0", 0, 32);
  arm1.HoldCores("net/router", 0, 12);
  arm1.HoldCores("data/kafka-0", 0, 20);
  SketchedNode& arm2 = add("arm-2", kGeneralServer, "b");
  arm2.HoldCores("db/postgres-1", 0, 32);
  arm2.HoldCores("data/kafka-1", 0, 20);
  return nodes;
}

// Of each ten nodes, two train, three serve and five are general. A few have something that needs attention.
inline std::string MapPageOfLargeFleet(int size) {
  const std::vector<SketchedNode> models = {SketchedNode("", kTrainingServer), SketchedNode("", kServingServer),
                                            SketchedNode("", kGeneralServer)};
  std::minstd_rand random(1);
  const auto below = [&random](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  cli::fleet_map::PageData data;
  for (int i = 0; i < size; ++i) {
    SketchedNode node = models.at((i % 10 >= 2 ? 1U : 0U) + (i % 10 >= 5 ? 1U : 0U));
    node.node.name = node.node.labels["kubernetes.io/hostname"] = fmt::format("{}-{}", node.Fact("pool"), i);
    const Topology& topology = *node.machine.inventory.topology.value;
    const auto cores = static_cast<int>(topology.cores.size() / topology.numa_nodes.size());
    const auto gpus = static_cast<int>(node.devices.size() / topology.numa_nodes.size());
    for (const NumaNode& numa : topology.numa_nodes) {
      const std::string pod = fmt::format("team/job-{}-{}", i, numa.id);
      node.HoldCores(pod, numa.id, below(90) == 0 ? cores - 1 : 1 + below(cores - 2));
      node.HoldGpus(pod, numa.id * gpus, below(gpus + 1));
    }
    if (gpus > 0 && below(200) == 0) node.SetFault(1, {FaultReason::kLost, "it does not answer on the bus"});
    if (below(300) == 0) node.facts["kernel"] = "6.5.0-45";
    if (i % 1000 == 999) {
      node.state = InventoryState::kMissing;
      node.problem = "its inventory is missing";
      node.facts.clear();
      node.machine = {};
    }
    data.Add(node);
  }
  return FinishMapPage(data);
}

}  // namespace assay::test
