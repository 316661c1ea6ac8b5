#include "probes/devices/declaration.h"

#include <algorithm>

#include "lib/base/file.h"
#include "lib/base/names.h"
#include "probes/devices/invalid_declarations.h"

namespace assay {
namespace {

Status ReadPatterns(const Field& field, std::vector<std::string>& patterns) {
  if (field.value().is_scalar()) return field.Read(patterns.emplace_back());
  return field.Read(patterns);
}

// A class may be given by its first two digits.
Status ReadIds(const Field& field, std::vector<std::string>& ids, bool is_class = false) {
  ASSAY_TRY(ReadPatterns(field, ids));
  for (std::string& id : ids) {
    id = Lower(id);
    if (id.starts_with("0x")) id.erase(0, 2);
    if (is_class && id.size() == 2) id += '*';
    const bool whole = id.size() == 4 || (id.size() < 4 && id.find('*') != std::string::npos);
    if (!whole || !Trim(id, "0123456789abcdef*").empty()) {
      return field.Reject(fmt::format("{} is not four hexadecimal digits; write them in quotes", Quoted(id)));
    }
  }
  return {};
}

Result<PciMatch> ReadPciMatch(const Field& field) {
  PciMatch match;
  ASSAY_TRY(field.AllowKeys({"vendor", "device", "class", "address", "driver"}));
  ASSAY_TRY(ReadIds(field["vendor"], match.vendors));
  ASSAY_TRY(ReadIds(field["device"], match.devices));
  ASSAY_TRY(ReadIds(field["class"], match.classes, true));
  ASSAY_TRY(ReadPatterns(field["address"], match.addresses));
  ASSAY_TRY(ReadPatterns(field["driver"], match.drivers));
  for (std::string& address : match.addresses) {
    // lspci leaves out the domain.
    const bool without_domain = std::ranges::count(address, ':') == 1 && address.find('.') != std::string::npos;
    address = (without_domain ? "0000:" : "") + Lower(address);
  }
  if (match == PciMatch()) return field.Reject("would match every function; give a vendor, class, address or driver");
  return match;
}

Result<UsbMatch> ReadUsbMatch(const Field& field) {
  UsbMatch match;
  ASSAY_TRY(field.AllowKeys({"vendor", "product", "serial"}));
  ASSAY_TRY(ReadIds(field["vendor"], match.vendors));
  ASSAY_TRY(ReadIds(field["product"], match.products));
  ASSAY_TRY(ReadPatterns(field["serial"], match.serials));
  if (match == UsbMatch()) return field.Reject("would match every device; give a vendor, product or serial");
  return match;
}

Status ReadDevicePath(const Field& field, std::string& path) {
  ASSAY_TRY(field.Read(path));
  if (!field.present()) return {};
  const auto odd = [](std::string_view name) { return name.empty() || name == "." || name == ".."; };
  if (!path.starts_with("/dev/") || std::ranges::any_of(Split(std::string_view(path).substr(1), '/'), odd) ||
      Printable(path) != path) {
    return field.Reject("must be a plain path below /dev, such as /dev/kvm");
  }
  if (DirName(path).find('*') != std::string_view::npos) return field.Reject("may have * only in its last component");
  return {};
}

bool IsDeclarationName(std::string_view name) { return IsDnsLabel(name) && name.size() <= kMaxDeclarationName; }

Result<Declaration> ReadDeclaration(const Field& field) {
  Declaration declaration;
  ASSAY_TRY(field.AllowKeys({"name", "count", "path", "containerPath", "pci", "usb"}));
  ASSAY_TRY(field["name"].Require());
  ASSAY_TRY(field["name"].Read(declaration.name));
  if (!IsDeclarationName(declaration.name)) {
    return field["name"].Reject(
        fmt::format("must be at most {} lower-case letters, digits and dashes", kMaxDeclarationName));
  }
  ASSAY_TRY(field["count"].Read(declaration.count, 1, kMaxDeclaredDevices));
  const auto given = [&field](const char* key) { return field[key].present(); };
  if (std::ranges::count_if(std::initializer_list<const char*>{"path", "pci", "usb"}, given) != 1) {
    return field.Reject("needs exactly one of path, pci and usb");
  }
  if (given("containerPath") && !given("path")) return field["containerPath"].Reject("goes only with path");
  if (given("pci")) {
    ASSAY_ASSIGN(declaration.match, ReadPciMatch(field["pci"]));
  } else if (given("usb")) {
    ASSAY_ASSIGN(declaration.match, ReadUsbMatch(field["usb"]));
  } else {
    auto& match = std::get<PathMatch>(declaration.match);
    ASSAY_TRY(ReadDevicePath(field["path"], match.pattern));
    ASSAY_TRY(ReadDevicePath(field["containerPath"], match.container_path));
    if (match.container_path.find('*') != std::string::npos) return field["containerPath"].Reject("may not have *");
  }
  return declaration;
}

Status AddDeclaration(const Field& item, std::vector<Declaration>& declarations) {
  ASSAY_ASSIGN(Declaration declaration, ReadDeclaration(item));
  if (std::ranges::count(declarations, declaration.name, &Declaration::name) > 0) {
    return item["name"].Reject("is used by an earlier entry");
  }
  declarations.push_back(std::move(declaration));
  return {};
}

}  // namespace

Status ReadDeclarations(const Field& list, std::vector<Declaration>& declarations) {
  if (!list.present()) return {};
  ASSAY_ASSIGN(const std::vector<Field> items, list.Items());
  if (items.size() > kMaxDeclarations) return list.Reject(fmt::format("may have {} entries", kMaxDeclarations));
  declarations.clear();
  // FindInvalidDeclarations gives the errors.
  for (const Field& item : items) std::ignore = AddDeclaration(item, declarations);
  return {};
}

std::vector<InvalidDeclaration> FindInvalidDeclarations(const Field& list) {
  std::vector<Declaration> valid;
  std::vector<InvalidDeclaration> invalid;
  for (const Field& item : list.Items().value_or(std::vector<Field>())) {
    const Status added = AddDeclaration(item, valid);
    if (added) continue;
    const std::string name = item.value()["name"].text();
    invalid.push_back({IsDeclarationName(name) ? name : "", added.error().message});
  }
  return invalid;
}

}  // namespace assay
