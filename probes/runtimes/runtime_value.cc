#include "probes/runtimes/runtime.h"

namespace assay {
namespace {

void SetIfKnown(Value& object, std::string_view key, const std::string& text) {
  if (!text.empty()) object.At(key) = text;
}

Value HandlerValue(const RuntimeHandler& handler, bool is_default) {
  Value value = Value::Map({{"name", handler.name},
                            {"state", ToString(handler.state)},
                            {"reason", handler.reason},
                            {"default", is_default}});
  SetIfKnown(value, "version", handler.version);
  SetIfKnown(value, "type", handler.spec.type);
  value.At("features") = std::vector<std::string>(handler.features.begin(), handler.features.end());
  value.At("evidence") = handler.evidence;
  return value;
}

}  // namespace

std::string_view ToString(RuntimeHandler::State state) {
  if (state == RuntimeHandler::State::kReady) return "ready";
  return state == RuntimeHandler::State::kPending ? "pending" : "broken";
}

Value ToValue(const Runtime& runtime) {
  Value value = Value::Map();
  SetIfKnown(value, "name", runtime.name);
  SetIfKnown(value, "version", runtime.version);
  SetIfKnown(value, "distribution", runtime.distribution);
  SetIfKnown(value, "socket", runtime.socket);
  value.At("running") = runtime.running;
  value.At("files") = runtime.files;
  if (runtime.cdi) value.At("cdi") = *runtime.cdi;
  if (runtime.cdi_directories) value.At("cdiDirectories") = *runtime.cdi_directories;
  if (runtime.nri) value.At("nri") = *runtime.nri;
  Value handlers = Value::List();
  for (const RuntimeHandler& handler : runtime.handlers) {
    handlers.Append(HandlerValue(handler, handler.name == runtime.default_handler));
  }
  value.At("handlers") = std::move(handlers);
  return value;
}

}  // namespace assay
