#include "cli/map/page.h"

#include <fmt/core.h>

#include <initializer_list>
#include <map>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace assay::cli::fleet_map {
namespace {

std::string PageFiles(std::initializer_list<std::string_view> names) {
  const std::map<std::string_view, std::string_view> files = {
#include "cli/map/page.inc"
  };
  std::string text;
  for (const std::string_view name : names) text += files.at(name);
  return text;
}

// How a Content-Security-Policy names the one script or style that may run.
std::string PolicySource(std::string_view text) {
  const std::string hex = HexDigest(HashAlgorithm::kSha256, text);
  std::string digest;
  for (size_t i = 0; i < hex.size(); i += 2) digest += static_cast<char>(*ParseInteger<uint8_t>(hex.substr(i, 2), 16));
  return fmt::format("'sha256-{}'", EncodeBase64(digest));
}

// Without a "<", no text can end the element or open a comment in it. JSON has that character only in strings.
std::string SafeInScriptElement(std::string_view json) { return Join(Split(json, '<'), "\\u003c"); }

}  // namespace

std::string RenderPage(std::string_view json) {
  const std::string style = PageFiles({"theme.css", "overview.css", "detail.css"});
  const std::string script =
      PageFiles({"data.js", "dom.js", "selector.js", "search.js", "summary.js", "groups.js", "detail.js", "main.js"});
  const std::string policy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'; "
      "require-trusted-types-for 'script'",
      PolicySource(script), PolicySource(style));
  return fmt::format(fmt::runtime(PageFiles({"index.html"})), fmt::arg("policy", policy), fmt::arg("style", style),
                     fmt::arg("script", script), fmt::arg("data", SafeInScriptElement(json)));
}

}  // namespace assay::cli::fleet_map
