#include <csignal>

#include "cli/command.h"
#include "registry/client.h"

namespace assay::cli {
namespace {

// The file named, or else Docker's own if there is one.
Result<registry::Keyring> UsersKeyring(const Arguments& arguments) {
  const std::string usual = Environment("DOCKER_CONFIG").value_or(Environment("HOME").value_or("") + "/.docker");
  const std::string path = arguments.Get("credentials").value_or(usual + "/config.json");
  const auto text = ReadFile(path, registry::kKeyringLimits.bytes);
  if (!arguments.Has("credentials") && (!text || Trim(*text).empty())) return registry::Keyring();
  if (!text) return Failure(text.error());
  return registry::Keyring::Parse(*text, path);
}

Result<registry::Settings> LookupSettings(const Arguments& arguments, const registry::Reference& reference) {
  registry::Settings settings;
  if (const auto path = arguments.Get("image-config")) {
    ASSAY_ASSIGN(const Value document, registry::ReadSettingsFile(*path));
    ASSAY_ASSIGN(settings, registry::ReadSettings(Field(document, *path)["lookup"], DirName(*path)));
  }
  for (const std::string& path : arguments.GetAll("ca")) {
    ASSAY_ASSIGN(const std::string pem, registry::ReadAuthorities(path));
    settings.authorities += pem;
  }
  if (arguments.Has("plain-http")) {
    registry::HostSettings host = settings.ForHost(reference.host);
    host.pattern = reference.host;
    host.plain_http = true;
    settings.hosts.insert(settings.hosts.begin(), std::move(host));
  }
  // Here it is the user who names the registry, and it may well be on their own machine.
  for (const char* loopback : {"127.0.0.0/8", "::1"}) {
    settings.allowed_addresses.push_back(*registry::ParseAddressRange(loopback));
  }
  return settings;
}

Result<std::string> ShowImage(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  ASSAY_ASSIGN(const registry::Reference reference, registry::ParseReference(arguments.operands().front()));
  ASSAY_ASSIGN(const registry::Settings settings, LookupSettings(arguments, reference));
  ASSAY_ASSIGN(const registry::Keyring keyring, UsersKeyring(arguments));
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const auto image = registry::Client().Inspect(settings, {reference, keyring});
  if (!image) {
    const std::string& why = image.error().message;
    std::string_view cure;
    if (why.find("wrong version number") != std::string::npos) cure = "; if it has no TLS, give --plain-http";
    if (why.find("SSL certificate problem") != std::string::npos) cure = "; give its authority with --ca";
    return Fail(image.error().kind, "{}: {}{}", reference.ToString(), why, cure);
  }
  const std::vector<std::string> platforms = registry::ToStrings(image->platforms);
  if (invocation.format == Format::kText) return Join(platforms, "\n") + "\n";
  return Serialize(Value::Map({{"image", reference.ToString()}, {"digest", image->digest}, {"platforms", platforms}}),
                   invocation.format);
}

}  // namespace

Command ImageCommand() {
  return {.name = "image",
          .summary = "show the platforms that an image runs on",
          .run = ShowImage,
          .flags = {{"plain-http", "", "the registry has no TLS"},
                    {"ca", "FILE", "trust these certificates beside the system's"},
                    {"credentials", "FILE", "logins, as in a pull secret; Docker's config.json by default"},
                    {"image-config", "FILE", "use the mirrors, authorities and proxy of these image settings"}},
          .operands = {"REF"}};
}

}  // namespace assay::cli
