#include "cli/command.h"
#include "cli/image_flags.h"
#include "registry/client.h"

namespace assay::cli {
namespace {

Result<registry::Settings> LookupSettings(const Arguments& arguments, const registry::Reference& reference) {
  ASSAY_ASSIGN(images::Settings all, ImageSettingsOf(arguments));
  registry::Settings settings = std::move(all.lookup);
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
  const auto image = registry::Client().Inspect(settings, {reference});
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
          .flags = WithImageFlags({{"plain-http", "", "the registry has no TLS"}}),
          .operands = {"REF"}};
}

}  // namespace assay::cli
