#include <algorithm>

#include "probes/runtimes/containerd_files.h"

namespace assay::runtimes {
namespace {

// The releases that combine files in the same way.
enum class Generation {
  kUnknown,  // Nothing that a file declares is dropped on a guess.
  kOne,      // A later file replaces a plugin's whole section.
  kTwo,      // Files are merged, then converted from the last version stated.
  kTwoThree  // Each file is converted, then merged.
};

Generation GenerationOf(const std::vector<ContainerdFile>& files, std::optional<Release> release) {
  if (release && release->first < 2) return Generation::kOne;
  if (release) return *release < Release{2, 3} ? Generation::kTwo : Generation::kTwoThree;
  int newest = 0;
  for (const ContainerdFile& file : files) newest = std::max(newest, file.format);
  if (newest < 3) return Generation::kUnknown;
  return newest == 3 ? Generation::kTwo : Generation::kTwoThree;
}

// Whether a table of one format is read under a `version`, which is 0 when none is stated.
bool IsRead(int table, int version, Generation generation) {
  if (table == 1) return version <= 1;
  if (table == 2) return version == 2;
  // This is containerd 2's own name for the plugin, which needs no conversion.
  return generation == Generation::kUnknown ? version == 0 : generation != Generation::kOne;
}

void Overlay(const HandlerSpec& later, HandlerSpec& spec) {
  for (const auto field : {&HandlerSpec::type, &HandlerSpec::shim, &HandlerSpec::binary, &HandlerSpec::config_file,
                           &HandlerSpec::declared_in, &HandlerSpec::snapshotter, &HandlerSpec::sandboxer}) {
    if (!(later.*field).empty()) spec.*field = later.*field;
  }
}

void Ignore(const std::optional<HandlerSpecs>& handlers, std::string_view why, RuntimeConfig& declared) {
  if (!handlers) return;
  for (const auto& [name, spec] : *handlers) {
    declared.ignored[name] = fmt::format("containerd ignores it in {}: {}", spec.declared_in, why);
  }
}

std::string WhyUnread(int table, int version, Generation generation) {
  if (table == 3 && generation == Generation::kOne) return "its table needs containerd 2";
  return fmt::format("its table belongs to version {}, but the configuration has {}", table,
                     version == 0 ? "no `version`" : fmt::format("version {}", version));
}

std::vector<const CriSection*> SectionsInForce(const std::vector<ContainerdFile>& files, Generation generation,
                                               RuntimeConfig& declared) {
  int last_stated = 0;
  for (const ContainerdFile& file : files) last_stated = file.format != 0 ? file.format : last_stated;
  std::vector<const CriSection*> sections;
  for (const ContainerdFile& file : files) {
    int version = last_stated;
    if (generation == Generation::kTwoThree) version = file.format != 0 ? file.format : files.front().format;
    for (const CriSection& section : file.sections) {
      if (!IsRead(section.format, version, generation)) {
        Ignore(section.handlers, WhyUnread(section.format, version, generation), declared);
        continue;
      }
      if (generation == Generation::kOne && !sections.empty()) {
        Ignore(sections.back()->handlers, file.path + " replaces the whole CRI section", declared);
        sections.clear();
      }
      sections.push_back(&section);
    }
  }
  return sections;
}

void Apply(const CriSection& section, Generation generation, RuntimeConfig& declared) {
  if (!section.default_handler.empty()) declared.default_handler = section.default_handler;
  if (!section.default_snapshotter.empty()) declared.default_snapshotter = section.default_snapshotter;
  if (section.cdi) declared.cdi = section.cdi;
  if (section.cdi_directories) declared.cdi_directories = section.cdi_directories;
  if (section.handlers) {
    if (generation == Generation::kOne) declared.handlers.clear();
    for (const auto& [name, spec] : *section.handlers) Overlay(spec, declared.handlers[name]);
  }
  if (generation > Generation::kOne) return;
  for (const auto& [name, spec] : section.legacy) declared.handlers[name] = spec;
  if (section.legacy.contains("default")) declared.default_handler = "default";
}

void ApplyImageService(const ContainerdFile& file, RuntimeConfig& declared) {
  if (!file.default_snapshotter.empty()) declared.default_snapshotter = file.default_snapshotter;
  for (auto& [name, spec] : declared.handlers) {
    const auto stated = file.snapshotters.find(name);
    if (spec.snapshotter.empty() && stated != file.snapshotters.end()) spec.snapshotter = stated->second;
  }
}

}  // namespace

RuntimeConfig MergeContainerdFiles(const std::vector<ContainerdFile>& files, std::optional<Release> release) {
  const Generation generation = GenerationOf(files, release);
  RuntimeConfig declared{.handlers = {{"runc", {.type = "io.containerd.runc.v2"}}}, .default_handler = "runc"};
  if (generation != Generation::kUnknown) {
    declared.cdi = generation != Generation::kOne;
    declared.nri = declared.cdi;
  }
  for (const ContainerdFile& file : files) {
    declared.files.push_back(file.path);
    if (file.nri) declared.nri = file.nri;
  }
  for (const CriSection* section : SectionsInForce(files, generation, declared)) Apply(*section, generation, declared);
  if (!files.empty()) declared.plugins = files.back().plugins;
  for (const ContainerdFile& file : files) {
    if (generation != Generation::kOne) ApplyImageService(file, declared);
  }
  std::erase_if(declared.ignored, [&](const auto& entry) { return declared.handlers.contains(entry.first); });
  if (release && *release < Release{1, 7}) {
    declared.cdi = false;
    declared.nri = false;
    for (auto& [name, spec] : declared.handlers) {
      spec.snapshotter.clear();
      spec.sandboxer.clear();
    }
  }
  return declared;
}

}  // namespace assay::runtimes
