#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/value.h"
#include "lib/http/client.h"
#include "tests/lab/service.h"
#include "tests/support/tree.h"

namespace assay::test {

// Headless Chromium under chromedriver, driven by W3C WebDriver on loopback. It can resolve no host, and loads pages
// from files. Failures are thrown. `css` is a selector, whose first match is meant.
class Browser {
 public:
  // WebDriver's code points for keys. kControl is down until kRelease.
  static constexpr const char* kRelease = "\uE000";
  static constexpr const char* kBackspace = "\uE003";
  static constexpr const char* kTab = "\uE004";
  static constexpr const char* kEnter = "\uE007";
  static constexpr const char* kControl = "\uE009";
  static constexpr const char* kEscape = "\uE00C";
  static constexpr const char* kEnd = "\uE010";
  static constexpr const char* kLeft = "\uE012";
  static constexpr const char* kRight = "\uE014";
  static constexpr const char* kDown = "\uE015";

  struct Screen {
    int width = 1440;
    int height = 900;
    double scale = 1;
    // What the system prefers.
    bool dark = false;
  };

  static bool IsInstalled() { return OnPath("chromedriver"); }
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void SetScreen(const Screen& screen);
  // Returns once it has loaded.
  void Open(std::string_view html, std::string_view fragment = "");
  void Reload();

  void Click(const std::string& css);
  // Replaces the text of a field, key by key.
  void Type(const std::string& css, const std::string& text);
  // One after the other, wherever the focus is.
  void Press(const std::vector<std::string>& keys);

  // As it is rendered, so nothing that is hidden.
  std::string Text(const std::string& css);
  // What a screen reader is told.
  std::string AccessibleName(const std::string& css);
  // Of all matches.
  std::vector<std::string> Attributes(const std::string& css, const std::string& name);
  int64_t Count(const std::string& css);
  // The value of an expression or its promise. It has the arguments as `arguments`.
  Value Evaluate(const std::string& expression, const std::vector<Value>& arguments = {});
  // The console's errors since the last call, breaches of the page's policy among them.
  std::vector<std::string> TakeErrors();
  std::string ScreenshotPng();

 private:
  Result<http::Response> Send(const std::string& method, const std::string& path, const Value& body);
  // `path` is below the session, once there is one.
  Value Call(const std::string& method, const std::string& path, const Value& body = {});
  std::string ElementPath(const std::string& css);

  Tree files_;
  LoopbackPort port_;
  Service driver_;
  http::Client client_;
  std::string session_;
  int pages_ = 0;
};

}  // namespace assay::test
