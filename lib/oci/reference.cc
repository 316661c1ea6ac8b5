#include "lib/oci/reference.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "lib/oci/digest.h"

namespace assay::oci {
namespace {

constexpr size_t kMaxPathBytes = 255;
constexpr size_t kMaxTagBytes = 128;
constexpr std::string_view kLowerAlphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789";

bool OnlyOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// Runs of letters and digits, joined by ".", "_", "__" or dashes.
bool IsPathComponent(std::string_view text) {
  while (true) {
    const size_t run = text.find_first_not_of(kLowerAlphanumeric);
    if (text.empty() || run == 0) return false;
    if (run == std::string_view::npos) return true;
    text.remove_prefix(run);
    const std::string_view joint = text.substr(0, text.find_first_of(kLowerAlphanumeric));
    if (joint != "." && joint != "_" && joint != "__" && !OnlyOf(joint, "-")) return false;
    text.remove_prefix(joint.size());
  }
}

bool IsTag(std::string_view text) {
  return text.size() <= kMaxTagBytes && OnlyOf(Lower(text), "abcdefghijklmnopqrstuvwxyz0123456789_.-") &&
         text.front() != '.' && text.front() != '-';
}

bool NamesHost(std::string_view component) {
  return component.find_first_of(".:") != std::string_view::npos || component == "localhost" ||
         Lower(component) != component;
}

}  // namespace

bool IsHostAndPort(std::string_view text) {
  const auto [host, port] = http::SplitPort(text);
  if (host.size() != text.size() && (port.size() > 5 || ParseInteger<uint16_t>(port).value_or(0) == 0)) return false;
  if (!http::ParseUrl(fmt::format("https://{}", text))) return false;
  if (host.starts_with('[')) {
    return host.ends_with(']') && OnlyOf(host.substr(1, host.size() - 2), "0123456789abcdefABCDEF:.");
  }
  const std::string lower = Lower(host);
  return host.size() <= 253 && std::ranges::all_of(Split(lower, '.'), [](std::string_view label) {
           return OnlyOf(label, "abcdefghijklmnopqrstuvwxyz0123456789-") && Trim(label, "-") == label;
         });
}

std::string Reference::ToString() const {
  // Only capitals tell a host without a dot or port from a user of Docker Hub.
  const std::string written = NamesHost(host) ? name() : Upper(host) + "/" + repository;
  return written + (tag.empty() ? "" : ":" + tag) + (digest.empty() ? "" : "@" + digest);
}

Result<Reference> ParseReference(std::string_view text) {
  const auto reject = [text](std::string_view why) {
    return Invalid("{} is not a valid image name: {}", Quoted(text), why);
  };
  if (text.size() > kMaxReferenceBytes) return reject(fmt::format("it is longer than {} bytes", kMaxReferenceBytes));
  if (text.find("://") != std::string_view::npos) return reject("leave out the scheme");
  if (text.size() == 64 && OnlyOf(text, "0123456789abcdef")) return reject("it is an image's id; give its name");

  Reference reference{.host = std::string(kDockerHub)};
  std::string_view path = text;
  if (const auto parts = Cut(path, '@')) {
    if (!IsDigest(parts->second)) return reject("a digest is sha256, sha384 or sha512, a colon, and lower-case hex");
    path = parts->first;
    reference.digest = parts->second;
  }
  if (const auto parts = Cut(path, '/'); parts && NamesHost(parts->first)) {
    if (!IsHostAndPort(parts->first)) return reject("its registry is not HOST or HOST:PORT");
    reference.host = Lower(parts->first);
    path = parts->second;
  }
  if (const auto parts = Cut(path, ':')) {
    if (!IsTag(parts->second)) return reject("a tag is up to 128 letters, digits, '_', '.' and '-'");
    path = parts->first;
    reference.tag = parts->second;
  }
  if (reference.host == "index.docker.io") reference.host = kDockerHub;
  const bool official = reference.host == kDockerHub && path.find('/') == std::string_view::npos;
  reference.repository = (official ? "library/" : "") + std::string(path);
  if (reference.repository.size() > kMaxPathBytes || !std::ranges::all_of(Split(path, '/'), IsPathComponent)) {
    return reject("a repository is up to 255 lower-case letters and digits, joined by '/', '.', '_' or '-'");
  }
  if (reference.target().empty()) reference.tag = "latest";
  return reference;
}

}  // namespace assay::oci
