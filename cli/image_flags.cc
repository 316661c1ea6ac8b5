#include "cli/image_flags.h"

#include <csignal>

namespace assay::cli {
namespace {

// The file named, or else Docker's own if there is one.
Result<oci::Keyring> UsersKeyring(const Arguments& arguments) {
  const std::string usual = Environment("DOCKER_CONFIG").value_or(Environment("HOME").value_or("") + "/.docker");
  const std::string path = arguments.Get("credentials").value_or(usual + "/config.json");
  const auto text = ReadFile(path, oci::kKeyringLimits.bytes);
  if (!arguments.Has("credentials") && (!text || Trim(*text).empty())) return oci::Keyring();
  if (!text) return Failure(text.error());
  return oci::Keyring::Parse(*text, path);
}

}  // namespace

std::vector<Flag> WithImageFlags(std::vector<Flag> others) {
  others.insert(others.end(), {{"ca", "FILE", "trust these CA certificates for registries, besides the system's"},
                               {"credentials", "FILE", "logins, as in a pull secret; Docker's config.json by default"},
                               {"image-config", "FILE", "image settings, with mirrors, CAs and a proxy"}});
  return others;
}

Result<images::Settings> ImageSettingsOf(const Arguments& arguments) {
  images::Settings settings;
  if (const auto path = arguments.Get("image-config")) {
    ASSAY_ASSIGN(settings, images::LoadSettings(*path));
  }
  for (const std::string& path : arguments.GetAll("ca")) {
    ASSAY_ASSIGN(const std::string pem, oci::ReadAuthorities(path));
    settings.lookup.authorities += pem;
  }
  ASSAY_ASSIGN(oci::Keyring keyring, UsersKeyring(arguments));
  keyring.Append(settings.lookup.keyring);
  settings.lookup.keyring = std::move(keyring);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return settings;
}

}  // namespace assay::cli
