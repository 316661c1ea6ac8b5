#include "tests/cluster/rendered_chart.h"

#include <algorithm>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

std::string Chart() { return SourcePath("daemonset/chart"); }

ProcessResult Template(const std::string& values, const std::string& kubernetes, const std::string& release) {
  ProcessSpec helm{.arguments = {"helm", "template", release, Chart(), "--namespace=assay", "--values=-"},
                   .input = values,
                   .deadline = std::chrono::minutes(2)};
  if (!kubernetes.empty()) helm.arguments.push_back("--kube-version=" + kubernetes);
  return Must(RunProcess(helm));
}

testing::AssertionResult Includes(const Value& whole, const Value& part, const std::string& path) {
  const bool same_shape = whole.kind() == part.kind() && whole.items().size() == part.items().size();
  if (!same_shape || (!part.is_map() && !part.is_list() && whole != part)) {
    return testing::AssertionFailure() << path << " is " << ToJson(whole) << ", not " << ToJson(part);
  }
  for (const auto& [key, member] : part.members()) {
    if (auto result = Includes(whole[key], member, fmt::format("{}.{}", path, key)); !result) return result;
  }
  for (size_t i = 0; i < part.items().size(); ++i) {
    if (auto result = Includes(whole.items()[i], part.items()[i], fmt::format("{}[{}]", path, i)); !result)
      return result;
  }
  return testing::AssertionSuccess();
}

Rendered::Rendered(const std::string& values, const std::string& kubernetes, const std::string& release) {
  const ProcessResult result = Template(values, kubernetes, release);
  if (result.exit_code != 0) throw std::runtime_error(result.errors);
  text_ = result.output;
  objects_ = Must(ParseYaml(text_, "the chart"));
  std::erase_if(objects_, [](const Value& object) { return object.is_null(); });
}

std::vector<Value> Rendered::All(std::string_view kind) const {
  std::vector<Value> found = objects_;
  std::erase_if(found, [kind](const Value& object) { return object["kind"].text() != kind; });
  return found;
}

Value Rendered::Object(std::string_view kind, std::string_view name) const {
  const auto found = std::ranges::find_if(objects_, [&](const Value& object) {
    return object["kind"].text() == kind && object["metadata"]["name"].text() == name;
  });
  return found == objects_.end() ? Value() : *found;
}

Value Rendered::Container() const {
  return Object("DaemonSet")["spec"]["template"]["spec"]["containers"].items().at(0);
}

}  // namespace assay::test
