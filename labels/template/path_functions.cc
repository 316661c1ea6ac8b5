#include <algorithm>
#include <array>

#include "labels/template/functions.h"
#include "lib/base/text.h"

// Paths, as Go's package path has them, and URLs.
namespace assay::templates {
namespace {

std::string CleanPath(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string_view> kept;
  for (const std::string_view part : Split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !absolute) {
      kept.push_back(part);
    }
  }
  if (absolute) return "/" + Join(kept, "/");
  return kept.empty() ? "." : Join(kept, "/");
}

Answer PathClean(const Call& call) { return CleanPath(call.Text(0)); }

Answer PathBase(const Call& call) {
  const std::string& path = call.Text(0);
  const std::string trimmed = path.substr(0, path.find_last_not_of('/') + 1);
  if (trimmed.empty()) return path.empty() ? "." : "/";
  return trimmed.substr(trimmed.rfind('/') + 1);
}

Answer PathDirectory(const Call& call) { return CleanPath(call.Text(0).substr(0, call.Text(0).rfind('/') + 1)); }

Answer PathExtension(const Call& call) {
  const std::string& path = call.Text(0);
  const size_t last = path.find_last_of("./");
  return last == std::string::npos || path[last] == '/' ? "" : path.substr(last);
}

Answer PathIsAbsolute(const Call& call) { return call.Text(0).starts_with('/'); }

std::string PercentEncoded(std::string_view text, std::string_view also_plain) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("-_.~").find(c) != std::string_view::npos ||
                       also_plain.find(c) != std::string_view::npos;
    encoded += plain ? std::string{c} : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

Result<std::string> PercentDecoded(std::string_view text) {
  std::string decoded;
  while (const auto parts = Cut(text, '%')) {
    const auto byte = ParseInteger<uint8_t>(parts->second.substr(0, 2), 16);
    if (!byte || parts->second.size() < 2) return Invalid("{} has a % without two digits", Quoted(text));
    decoded.append(parts->first).push_back(static_cast<char>(*byte));
    text = parts->second.substr(2);
  }
  return decoded.append(text);
}

// Takes what follows the first separator off `text`.
std::string_view CutTail(std::string_view& text, char separator) {
  const auto parts = Cut(text, separator).value_or(std::pair(text, std::string_view()));
  text = parts.first;
  return parts.second;
}

std::string_view HostNameOf(std::string_view host) {
  const size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && !host.ends_with(']')) host = host.substr(0, colon);
  return Trim(host, "[]");
}

Answer UrlParts(const Call& call) {
  std::string_view rest = call.Text(0);
  Dict parts = {{"scheme", ""}, {"userinfo", ""}, {"host", ""}, {"hostname", ""}, {"opaque", ""}};
  ASSAY_ASSIGN(parts["fragment"], PercentDecoded(CutTail(rest, '#')));
  parts["query"] = CutTail(rest, '?');
  if (const size_t colon = rest.find_first_of(":/"); colon != std::string_view::npos && rest[colon] == ':') {
    const auto in_scheme = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.'; };
    if (std::isalpha(static_cast<unsigned char>(rest[0])) == 0 ||
        !std::ranges::all_of(rest.substr(0, colon), in_scheme)) {
      return Invalid("{} is not a URL", Quoted(call.Text(0)));
    }
    parts["scheme"] = Lower(rest.substr(0, colon));
    rest.remove_prefix(colon + 1);
    if (!rest.starts_with('/')) parts["opaque"] = std::exchange(rest, {});
  }
  if (rest.starts_with("//")) {
    const std::string_view authority = rest.substr(2, rest.find('/', 2) - 2);
    rest.remove_prefix(2 + authority.size());
    const size_t at = authority.rfind('@');
    if (at != std::string_view::npos) parts["userinfo"] = authority.substr(0, at);
    parts["host"] = authority.substr(at + 1);
    parts["hostname"] = HostNameOf(authority.substr(at + 1));
  }
  ASSAY_ASSIGN(parts["path"], PercentDecoded(rest));
  return parts;
}

Answer UrlOfParts(const Call& call) {
  StringMap parts;
  for (const char* name : {"scheme", "userinfo", "host", "path", "opaque", "query", "fragment"}) {
    const auto part = call.Members(0).find(name);
    if (part == call.Members(0).end()) continue;
    if (!part->second.text()) return Invalid("{} must be a string, not {}", name, part->second.TypeName());
    parts[name] = *part->second.text();
  }
  const auto before = [&](const char* name, const char* mark) { return parts[name].empty() ? "" : parts[name] + mark; };
  std::string url = before("scheme", ":") + parts["opaque"];
  if (parts["opaque"].empty()) {
    const std::string authority = before("userinfo", "@") + parts["host"];
    const std::string& path = parts["path"];
    if (!authority.empty() || (!url.empty() && !path.empty())) url += "//" + authority;
    if (!parts["host"].empty() && !path.empty() && !path.starts_with('/')) url += '/';
    url += PercentEncoded(path, "$&+,/:;=@");
  }
  if (!parts["query"].empty()) url += "?" + parts["query"];
  if (!parts["fragment"].empty()) url += "#" + PercentEncoded(parts["fragment"], "$&+,/:;=?@!()*");
  return url;
}

Answer UrlQuery(const Call& call) {
  std::string encoded = PercentEncoded(call[0].ToText(), " ");
  std::ranges::replace(encoded, ' ', '+');
  return encoded;
}

constexpr auto kPathFunctions = std::to_array<Function>({
    {"base", "s", PathBase},
    {"dir", "s", PathDirectory},
    {"clean", "s", PathClean},
    {"ext", "s", PathExtension},
    {"isAbs", "s", PathIsAbsolute},
    {"osBase", "s", PathBase},
    {"osDir", "s", PathDirectory},
    {"osClean", "s", PathClean},
    {"osExt", "s", PathExtension},
    {"osIsAbs", "s", PathIsAbsolute},
    {"urlParse", "s", UrlParts},
    {"urlJoin", "m", UrlOfParts},
    {"urlquery", "a", UrlQuery},
});

}  // namespace

std::span<const Function> PathFunctions() { return kPathFunctions; }

}  // namespace assay::templates
