#include "cli/command.h"
#include "cli/compat/check_image.h"
#include "cli/image_flags.h"
#include "lib/oci/client.h"

namespace assay::cli {
namespace {

Result<oci::Settings> LookupSettings(const Arguments& arguments, const oci::Reference& reference) {
  ASSAY_ASSIGN(images::Settings all, ImageSettingsOf(arguments));
  oci::Settings settings = std::move(all.lookup);
  if (arguments.Has("plain-http")) {
    oci::HostSettings host = settings.ForHost(reference.host);
    host.pattern = reference.host;
    host.plain_http = true;
    settings.hosts.insert(settings.hosts.begin(), std::move(host));
  }
  // Here it is the user who names the registry, and it may well be on their own machine.
  for (const char* loopback : {"127.0.0.0/8", "::1"}) {
    settings.allowed_addresses.push_back(*oci::ParseAddressRange(loopback));
  }
  return settings;
}

Result<std::string> ShowImage(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  ASSAY_TRY(CheckCompatibilityFlags(invocation));
  ASSAY_ASSIGN(const oci::Reference reference, oci::ParseReference(arguments.operands().front()));
  ASSAY_ASSIGN(const oci::Settings settings, LookupSettings(arguments, reference));
  const auto image = oci::Client().Inspect(settings, {reference});
  if (!image) {
    const std::string& why = image.error().message;
    std::string_view advice;
    if (why.find("wrong version number") != std::string::npos) advice = "; if it has no TLS, give --plain-http";
    if (why.find("SSL certificate problem") != std::string::npos) advice = "; give its CA certificate with --ca";
    return Fail(image.error().kind, "{}: {}{}", reference.ToString(), why, advice);
  }
  if (arguments.Has("compat")) return CheckImage(invocation, settings, reference, *image);
  const std::vector<std::string> platforms = oci::ToStrings(image->platforms);
  if (invocation.format == Format::kText) return Join(platforms, "\n") + "\n";
  return Serialize(Value::Map({{"image", reference.ToString()}, {"digest", image->digest}, {"platforms", platforms}}),
                   invocation.format);
}

}  // namespace

Command ImageCommand() {
  std::vector<Flag> flags = CompatibilityFlags();
  flags.push_back({"plain-http", "", "the registry has no TLS"});
  return {.name = "image",
          .summary = "show the platforms that an image runs on, or check what it needs against machines",
          .run = ShowImage,
          .flags = WithImageFlags(std::move(flags)),
          .operands = {"REF"},
          .uses = {.root = true, .nfd_config = true, .cluster = true, .long_lists = true},
          .examples = {{"The platforms of an image", "assay image registry.example.com/app:1.2"},
                       {"Whether it can run on this machine", "assay image registry.example.com/app:1.2 --compat"},
                       {"Which nodes can run it, and why not the others",
                        "assay image registry.example.com/app:1.2 --compat --all"}}};
}

}  // namespace assay::cli
