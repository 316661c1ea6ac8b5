#include <unistd.h>

#include "cli/fleet/on_nodes.h"
#include "cli/map/page.h"
#include "cli/map/page_data.h"
#include "probes/fact_values.h"

namespace assay::cli {
namespace {

constexpr const char* kMapFileName = "assay-map.html";

Result<std::string> ListMapFindings(kube::Client& client, const FleetQuery& query, Format format) {
  TwinIndex twins;
  std::vector<size_t> variants;
  std::vector<Value::Member> nodes;
  ASSAY_TRY(ReadFleet(client, query, [&](FleetNode& node) -> Status {
    const fleet_map::NodeView view = fleet_map::ViewOf(node);
    variants.push_back(twins.Add(node));
    nodes.push_back({node.node.name, MapOfKnown({{"inventory", ToString(node.state)},
                                                 {"coresProblem", node.cores_problem},
                                                 {"largest", fleet_map::LargestRequestValue(view.largest)},
                                                 {"unhealthy", fleet_map::FindingsValue(view.unhealthy)},
                                                 {"stranded", fleet_map::FindingsValue(view.stranded)}})});
    return {};
  }));
  const std::vector<std::vector<Difference>> differences = twins.FindDifferences();
  for (size_t i = 0; i < nodes.size(); ++i) {
    const fleet_map::Findings odd = fleet_map::FindingsOf(differences[variants[i]]);
    if (odd.count > 0) nodes[i].value.At("odd") = fleet_map::FindingsValue(odd);
  }
  Value document;
  document.At("nodes") = Value::Map(std::move(nodes));
  return Serialize(document, format);
}

Result<std::string> DrawMapPage(kube::Client& client, const FleetQuery& query) {
  const WallClock::time_point start = WallClock::now();
  fleet_map::PageData data;
  ASSAY_TRY(ReadFleet(client, query, [&data](FleetNode& node) -> Status {
    data.Add(node);
    return {};
  }));
  const NodeSelection& nodes = query.nodes;
  return fleet_map::RenderPage(
      data.ToJsonText({nodes.names.empty() ? nodes.label_selector : Join(nodes.names, ", "), start}));
}

Result<std::string> RunMap(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  const FleetQuery query{.nodes = selection.value_or(NodeSelection()),
                         .detail = RecordDetail::kTopology,
                         .inventories_optional = true,
                         .holders = true,
                         .pod_names = true};
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  if (invocation.format != Format::kText) return ListMapFindings(*client, query, invocation.format);
  ASSAY_ASSIGN(std::string page, DrawMapPage(*client, query));
  if (isatty(STDOUT_FILENO) == 0) return page;
  ASSAY_TRY(ReplaceFile(kMapFileName, page));
  return fmt::format("Wrote {}; open it in a browser.\n", Printable(AbsolutePath(kMapFileName)));
}

}  // namespace

Command MapCommand() {
  return {.name = "map",
          .summary = "draw the cluster's machines and who holds what, as one HTML page",
          .run = RunMap,
          .flags = WithNodeFlags(),
          .uses = {.cluster = true},
          .examples = {{"Write assay-map.html, or the page to where the output is redirected", "assay map"},
                       {"What still fits on each arm64 node, and what needs attention",
                        "assay map -l kubernetes.io/arch=arm64 -o yaml"}}};
}

}  // namespace assay::cli
