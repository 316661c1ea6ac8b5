#pragma once

#include <span>
#include <string_view>

#include "labels/desired.h"
#include "probes/inventory.h"

namespace assay {

struct LabelSpec;

// Adds the labels of one row.
class LabelWriter {
 public:
  LabelWriter(const LabelSpec& spec, Entries& labels) : spec_(&spec), labels_(&labels) {}

  // The text is made legal. Empty text, or no number, is an unknown fact and sets nothing.
  // `name` takes the place of the capitals in the row's key.
  void Set(std::string_view text, std::string_view name = "") const;
  template <std::integral Integer>
  void Set(Integer number, std::string_view name = "") const {
    Set(std::to_string(number), name);
  }
  template <std::integral Integer>
  void Set(std::optional<Integer> number, std::string_view name = "") const {
    if (number) Set(*number, name);
  }

 private:
  const LabelSpec* spec_;
  Entries* labels_;
};

struct LabelSpec {
  // Capitals stand for a name, as in "assay.node/KIND.VENDOR.count".
  std::string_view key;
  // The probe or part of the daemon that decides it.
  std::string_view origin;
  std::string_view example;
  std::string_view meaning;
  // Null for a label that is set elsewhere, through a LabelWriter on its row.
  void (*write)(const Inventory&, const LabelWriter&) = nullptr;
};

// Every label under assay.node and its subdomains, in the order of the reference.
std::span<const LabelSpec> LabelTable();

}  // namespace assay
