#include "tests/lab/browser.h"

#include <tuple>

#include "lib/base/json.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

Value ChromiumCapabilities(const std::string& profile) {
  const std::vector<std::string> flags = {
      "--headless=new", "--user-data-dir=" + profile, "--disable-gpu", "--hide-scrollbars", "--disable-lcd-text",
      // Its sandbox does not start as root or in most containers, and it is shown only the project's own pages.
      "--no-sandbox",
      // It then ends with the driver.
      "--remote-debugging-pipe",
      // No request leaves it.
      "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-background-networking",
      "--disable-component-update", "--disable-domain-reliability", "--disable-extensions", "--disable-sync",
      "--disable-breakpad", "--no-first-run"};
  Value request;
  Value& wanted = request.At("capabilities").At("alwaysMatch");
  wanted.At("goog:chromeOptions").At("args") = flags;
  wanted.At("goog:loggingPrefs").At("browser") = "SEVERE";
  return request;
}

}  // namespace

Browser::Browser()
    : driver_({"chromedriver", fmt::format("--port={}", port_.number())}, files_.Path("driver.log"),
              {{"HOME", files_.root()}}) {
  driver_.Await([this] { return Send("GET", "/status", {}).has_value(); });
  session_ = "/session/" + Call("POST", "/session", ChromiumCapabilities(files_.Path("profile")))["sessionId"].text();
  SetScreen({});
}

// If the driver does not answer, the browser is killed with it.
Browser::~Browser() { std::ignore = Send("DELETE", "", {}); }

Result<http::Response> Browser::Send(const std::string& method, const std::string& path, const Value& body) {
  return client_.Send({.method = method,
                       .url = fmt::format("http://{}{}{}", port_.address(), session_, path),
                       .headers = {{"Content-Type", "application/json"}},
                       .body = body.is_null() ? "" : ToJson(body),
                       .direct = true,
                       .timeout = std::chrono::minutes(3)});
}

Value Browser::Call(const std::string& method, const std::string& path, const Value& body) {
  const http::Response response = Must(Send(method, path, body));
  const Value reply = Must(ParseJson(response.body, "chromedriver's reply", {.bytes = 64 * kMiB}));
  if (response.status != 200) {
    throw std::runtime_error(fmt::format("{} {}: {}", path, ToJson(body), reply["value"]["message"].text()));
  }
  return reply["value"];
}

std::string Browser::ElementPath(const std::string& css) {
  const Value element = Call("POST", "/element", Value::Map({{"using", "css selector"}, {"value", css}}));
  return "/element/" + element.members().at(0).value.text();
}

void Browser::SetScreen(const Screen& screen) {
  const auto emulate = [this](const char* command, const Value& parameters) {
    Call("POST", "/goog/cdp/execute", Value::Map({{"cmd", command}, {"params", parameters}}));
  };
  emulate("Emulation.setDeviceMetricsOverride", Value::Map({{"width", screen.width},
                                                            {"height", screen.height},
                                                            {"deviceScaleFactor", screen.scale},
                                                            {"mobile", false}}));
  emulate("Emulation.setEmulatedMedia",
          Yaml(fmt::format("features: [{{name: prefers-color-scheme, value: {}}}]", screen.dark ? "dark" : "light")));
}

void Browser::Open(std::string_view html, std::string_view fragment) {
  const std::string path = files_.Write(fmt::format("page-{}.html", ++pages_), html);
  Call("POST", "/url", Value::Map({{"url", fmt::format("file://{}{}", path, fragment)}}));
}

void Browser::Reload() { Call("POST", "/refresh", Value::Map()); }

void Browser::Click(const std::string& css) { Call("POST", ElementPath(css) + "/click", Value::Map()); }

void Browser::Type(const std::string& css, const std::string& text) {
  const std::string keys = fmt::format("{}a{}{}{}", kControl, kRelease, kBackspace, text);
  Call("POST", ElementPath(css) + "/value", Value::Map({{"text", keys}}));
}

void Browser::Press(const std::vector<std::string>& keys) {
  Value keyboard = Value::Map({{"type", "key"}, {"id", "keyboard"}});
  for (const std::string& key : keys) {
    for (const char* type : {"keyDown", "keyUp"})
      keyboard.At("actions").Append(Value::Map({{"type", type}, {"value", key}}));
  }
  Value request;
  request.At("actions").Append(keyboard);
  Call("POST", "/actions", request);
}

std::string Browser::Text(const std::string& css) {
  return Evaluate("[document.querySelector(arguments[0])].map((it) => it.checkVisibility() ? it.innerText : '')[0]",
                  {css})
      .text();
}

std::string Browser::AccessibleName(const std::string& css) {
  return Call("GET", ElementPath(css) + "/computedlabel").text();
}

std::vector<std::string> Browser::Attributes(const std::string& css, const std::string& name) {
  return Evaluate("[...document.querySelectorAll(arguments[0])].map((it) => it.getAttribute(arguments[1]))",
                  {css, name})
      .ToStrings();
}

int64_t Browser::Count(const std::string& css) {
  return Evaluate("document.querySelectorAll(arguments[0]).length", {css}).integer().value();
}

Value Browser::Evaluate(const std::string& expression, const std::vector<Value>& arguments) {
  return Call("POST", "/execute/sync",
              Value::Map({{"script", "return " + expression}, {"args", Value::List(arguments)}}));
}

std::vector<std::string> Browser::TakeErrors() {
  const Value entries = Call("POST", "/se/log", Value::Map({{"type", "browser"}}));
  std::vector<std::string> errors;
  for (const Value& entry : entries.items()) errors.push_back(entry["message"].text());
  return errors;
}

std::string Browser::ScreenshotPng() { return DecodeBase64(Call("GET", "/screenshot").text()).value(); }

}  // namespace assay::test
