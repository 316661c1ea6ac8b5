#include "tests/schema/value_schemas.h"

#include <climits>

#include "agent/config/config_file.h"
#include "allocator/cores/core_map.h"
#include "labels/label_filter.h"
#include "probes/nfd/worker_settings.h"

namespace assay::schema {
namespace {

using std::chrono::minutes;

constexpr Milliseconds kYear = std::chrono::years(1);
constexpr std::string_view kSubdomain = R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)";
constexpr std::string_view kLabelName = R"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)";

std::string DnsLabel(int most = 63) { return fmt::format("[a-z0-9]([-a-z0-9]{{0,{}}}[a-z0-9])?", most - 2); }
std::string QualifiedName() { return fmt::format("({}/)?{}", kSubdomain, kLabelName); }
std::string Whole(std::string_view pattern) { return fmt::format("^({})$", pattern); }
Value WholeOrNone(std::string_view pattern) { return TextMatching(fmt::format("^({})?$", pattern)); }
Value Anything() { return Value::Map(); }
Value Not(Value schema) { return Value::Map({{"not", std::move(schema)}}); }
Value IfThen(Value condition, Value consequence) {
  return Value::Map({{"if", std::move(condition)}, {"then", std::move(consequence)}});
}
Value NonEmptyText() { return TextMatching("."); }

Value OneOrList(std::string_view pattern) {
  return With(ListOf(TextMatching(pattern)),
              {{"type", Value::List({"string", "array", "null"})}, {"pattern", pattern}});
}

// A match that names nothing would take every device.
Value DeviceMatch(Members properties) {
  Value any_given = Value::List({Value::Map({{"type", "null"}})});
  for (const auto& [key, schema] : properties) {
    any_given.Append(Having(key, Value::Map({{"type", Value::List({"string", "array"})}, {"minItems", 1}})));
  }
  return With(Object(std::move(properties)), {{"anyOf", any_given}});
}

Value Toleration() {
  const Value exists = Having("operator", Choice({"Exists"}));
  return With(Object({{"key", WholeOrNone(QualifiedName())},
                      {"operator", Choice({"Equal", "Exists"})},
                      {"value", WholeOrNone(kLabelName)},
                      {"effect", Choice({"", "NoSchedule", "PreferNoSchedule", "NoExecute"})},
                      {"tolerationSeconds", Integer(0, INT_MAX)}}),
              {{"allOf", Value::List({IfThen(Not(exists), Having("key", NonEmptyText())),
                                      IfThen(exists, Not(Having("value", NonEmptyText()))),
                                      IfThen(Having("tolerationSeconds", Integer(0, INT_MAX)),
                                             Having("effect", Choice({"NoExecute"})))})}});
}

Value Overhead() {
  const Value amount = Value::Map({{"type", Value::List({"string", "number"})},
                                   {"minimum", 0},
                                   {"pattern", R"(^\+?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?\d)?$)"}});
  return MapOf(
      Whole(fmt::format("cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMGTk]?i?|{}/{}", kSubdomain, kLabelName)),
      amount);
}

Value Version() { return TextMatching("^$|[A-Za-z0-9]"); }

Value NamespaceSelector() {
  Value requirement =
      Object({{"key", Text()}, {"operator", Choice({"In", "NotIn", "Exists", "DoesNotExist"})}, {"values", Texts()}},
             {"key", "operator"});
  const Value has_values = Having("values", With(Texts(), {{"minItems", 1}}));
  requirement =
      With(std::move(requirement),
           {{"if", Having("operator", Choice({"In", "NotIn"}))}, {"then", has_values}, {"else", Not(has_values)}});
  return Object({{"matchLabels", MapOf("", Text())}, {"matchExpressions", ListOf(std::move(requirement))}});
}

std::string FamilyPattern() { return fmt::format(R"(^({})(\.{})?$)", Join(kDeviceKindNames, "|"), DnsLabel()); }

}  // namespace

Value Texts() { return ListOf(Text()); }
Value HostPath() { return TextMatching("^/"); }
Value HostPathOrNone() { return TextMatching("^(/|$)"); }
Value AbsolutePaths() { return ListOf(HostPath()); }
Value SearchPaths() { return ListOf(HostPathOrNone()); }
Value RuntimeSocket() { return TextMatching("^(unix://)?(/|$)"); }
Value LabelMap() { return MapOf(Whole(QualifiedName()), WholeOrNone(kLabelName)); }
Value TaintKeyOrNone() { return WholeOrNone(QualifiedName()); }
Value InstanceName() { return WholeOrNone(DnsLabel(kMaxInstanceName)); }
Value NfdInstanceName() { return WholeOrNone(kSubdomain); }
Value SharedCoreCount() { return Integer(1, kMaxCores); }
Value CoreIsolationLevel() { return Choice({"containers", "exclusive", "isolated"}); }
Value CoreOfferForm() { return Choice({"resource", "claims"}); }

Value CpuList() {
  return With(Integer(0, CpuSet::kLimit - 1),
              {{"type", Value::List({"string", "integer", "null"})},
               {"pattern", R"(^ *(\d{1,5}( *- *\d{1,5})?( *, *\d{1,5}( *- *\d{1,5})?)*)? *$)"}});
}

Value RescanInterval() { return Duration(Milliseconds(100), kYear, true); }
Value GracePeriod() { return Duration(Milliseconds(1), kYear, true); }
Value HealthPeriod() { return Duration(Milliseconds(100), minutes(60), false); }
Value Xids() { return ListOf(Integer(1, kMaxXid)); }
Value NvmlTimeout() { return Duration(Milliseconds(1), minutes(10), false); }
Value RuntimeTimeout() { return Duration(Milliseconds(1), minutes(1), false); }

Value IncludePatterns() {
  const IncludeSyntax syntax = IncludePatternSyntax();
  const Value own_label =
      Value::Map({{"allOf", Value::List({TextMatching(syntax.own_label), TextMatching(syntax.own_ending)})}});
  return ListOf(With(TextMatching(fmt::format("{}|{}", syntax.any, syntax.bare_key)),
                     {{"if", TextMatching(syntax.own_domain)}, {"then", own_label}}));
}

Value IncludePatternsOfWholeKeys() { return ListOf(TextMatching(IncludePatternSyntax().any)); }

Value DeviceOffers() { return MapOf(FamilyPattern(), Choice({"auto", "always", "never"})); }
Value DeviceShares() { return MapOf(FamilyPattern(), Integer(1, kMaxShares)); }
Value MigStrategies() { return Choice({"mixed", "single"}); }

Value DeclaredDevices() {
  constexpr std::string_view kId = R"((?i)^(0x)?([0-9a-f*]{4}|[0-9a-f*]{0,2}\*|\*[0-9a-f*]{1,2}|[0-9a-f]\*[0-9a-f])$)";
  const std::string id_or_class = fmt::format("{}|^(0x)?[0-9a-f*]{{2}}$", kId);
  // No component is empty, "." or "..", and only the last of a host's path may have `*`.
  constexpr std::string_view kName = R"(([^/.*[:cntrl:]]|\.[^/.*[:cntrl:]]|\.\.[^/*[:cntrl:]])[^/*[:cntrl:]]*)";
  const Value declaration = Object(
      {{"name", TextMatching(Whole(DnsLabel(kMaxDeclarationName)))},
       {"count", Integer(1, kMaxDeclaredDevices)},
       {"path", TextMatching(fmt::format(R"(^/dev(/{0})*/({0}|[^/[:cntrl:]]*\*[^/[:cntrl:]]*)$)", kName))},
       {"containerPath", TextMatching(fmt::format("^/dev(/{})+$", kName))},
       {"pci", DeviceMatch({{"vendor", OneOrList(kId)},
                            {"device", OneOrList(kId)},
                            {"class", OneOrList(id_or_class)},
                            {"address", OneOrList("")},
                            {"driver", OneOrList("")}})},
       {"usb", DeviceMatch({{"vendor", OneOrList(kId)}, {"product", OneOrList(kId)}, {"serial", OneOrList("")}})}},
      {"name"});
  const Value given = Not(Value::Map({{"type", "null"}}));
  return With(ListOf(With(declaration,
                          {{"oneOf", Value::List({Having("path", given), Having("pci", given), Having("usb", given)})},
                           {"if", Having("containerPath", given)},
                           {"then", Having("path", given)}})),
              {{"maxItems", kMaxDeclarations}});
}

Value HandlerOverrides() {
  return MapOf(Whole(DnsLabel()), Object({{"state", Choice({"auto", "ready", "hidden"})},
                                          {"version", Version()},
                                          {"shim", HostPathOrNone()},
                                          {"binary", HostPathOrNone()},
                                          {"needs", SearchPaths()}}));
}

Value RuntimeClasses() {
  const Value handler = TextMatching(Whole(DnsLabel()));
  const Value runtime_class = Object({{"name", TextMatching(Whole(kSubdomain))},
                                      {"handler", handler},
                                      {"version", Version()},
                                      {"overhead", Overhead()},
                                      {"nodeSelector", LabelMap()},
                                      {"tolerations", With(ListOf(Toleration()), {{"uniqueItems", true}})}},
                                     {"name"});
  // Without a handler, the name is the handler's too.
  return ListOf(With(runtime_class, {{"anyOf", Value::List({Having("handler", handler), Having("name", handler)})}}));
}

Value ExcludedResources() { return MapOf("", Texts()); }

Value NfdMaster() {
  // The admission policy has these prefixes inside its expressions.
  return Object({{"extraLabelNs", ListOf(TextMatching(Whole(kSubdomain)))},
                 {"denyLabelNs", Texts()},
                 {"labelWhiteList", With(Text(), {{"format", "regex"}})},
                 {"enableTaints", Bool()},
                 {"autoDefaultNs", Bool()},
                 {"noPublish", Bool()},
                 {"restrictions", Object({{"disableLabels", Bool()},
                                          {"disableAnnotations", Bool()},
                                          {"disableExtendedResources", Bool()},
                                          {"denyNodeFeatureLabels", Bool()},
                                          {"nodeFeatureNamespaceSelector", NamespaceSelector()},
                                          {"allowOverwrite", Bool()}})},
                 {"resyncPeriod", Anything()},
                 {"nfdApiParallelism", Anything()},
                 {"informerPageSize", Anything()},
                 {"leaderElection", Anything()},
                 {"klog", Anything()}});
}

Value NfdWorker() {
  const Value sources = ListOf(TextMatching(Whole(fmt::format("all|-?(fake|{})", Join(DefaultNfdSources(), "|")))));
  const auto devices = [](const std::vector<std::string_view>& fields) {
    return Object({{"deviceClassWhitelist", Texts()}, {"deviceLabelFields", ListOf(Choice(fields))}});
  };
  const Value attributes = MapOf(".", Text());
  return Object(
      {{"core", Object({{"featureSources", sources},
                        {"labelSources", sources},
                        {"labelWhiteList", With(Text(), {{"format", "regex"}})},
                        {"noPublish", Bool()},
                        {"noPublishFeatures", Texts()},
                        {"sleepInterval", Duration(Milliseconds(1), kYear, true)}})},
       {"sources",
        Object(
            {{"cpu", Object({{"cpuid", Object({{"attributeBlacklist", Texts()}, {"attributeWhitelist", Texts()}})}})},
             {"kernel", Object({{"kconfigFile", Text()}, {"configOpts", Texts()}})},
             {"pci", devices({"class", "vendor", "device", "subsystem_vendor", "subsystem_device"})},
             {"usb", devices({"class", "vendor", "device", "serial"})},
             {"fake", Object({{"labels", attributes},
                              {"flagFeatures", Texts()},
                              {"attributeFeatures", attributes},
                              {"instanceFeatures", ListOf(attributes)}})},
             {"custom", ListOf(Anything())}})}});
}

Value Pools() {
  const Value own_keys = Value::Map({{"propertyNames", Not(NotNull(Choice({"instance", "labelsOnly", "pools"})))}});
  const Value config = Value::Map({{"allOf", Value::List({Value::Map({{"$ref", "#/definitions/config"}}), own_keys})}});
  return With(ListOf(Object({{"name", NonEmptyText()}, {"nodeSelector", LabelMap()}, {"config", config}},
                            {"name", "nodeSelector"})),
              {{"maxItems", kMaxPools}});
}

}  // namespace assay::schema
