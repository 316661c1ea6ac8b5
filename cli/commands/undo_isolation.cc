#include "agent/isolation/host_kernel.h"
#include "agent/isolation/record_file.h"
#include "allocator/isolation/host_reconciler.h"
#include "allocator/state/ledger.h"
#include "cli/command.h"
#include "cli/fleet/on_nodes.h"
#include "lib/base/log.h"

namespace assay::cli {
namespace {

std::string DescribeUndoWrites(const std::vector<HostWrite>& writes, Format format) {
  std::vector<std::vector<std::string>> rows;
  Value restored = Value::List();
  for (const HostWrite& write : writes) {
    rows.push_back({Printable(write.path), Quoted(write.value)});
    restored.Append(Value::Map({{"path", write.path}, {"value", write.value}}));
  }
  if (format != Format::kText) return Serialize(Value::Map({{"restored", restored}}), format);
  return rows.empty() ? "nothing to undo\n" : FormatTable(rows);
}

Result<std::string> UndoIsolation(const Invocation& invocation) {
  ASSAY_TRY(CheckThisMachineIsMeant(invocation, ClusterFlags::kNone));
  // A root without the host's /proc has no boot id, and every record would seem to be from an earlier boot.
  if (BootId(invocation.host).empty()) {
    return Invalid("root {} has no /proc; give the host's root, as in --root /host", invocation.host.root());
  }
  agent::HostKernel kernel(invocation.host);
  if (invocation.arguments.Has("dry-run")) {
    ASSAY_ASSIGN(const HostRecord record, ReadHostRecord(invocation.host));
    return DescribeUndoWrites(PlanHost({}, false, record, kernel).writes, invocation.format);
  }
  agent::HostRecordFile file(invocation.host);
  Result<HostRecord> record = file.Load();
  if (!record && record.error().kind == Error::Kind::kConflict) {
    return Invalid("{}; if it is assayd, uninstall that first", record.error().message);
  }
  if (!record) return Invalid("{}; a reboot undoes everything too", record.error().message);
  HostReconciler reconciler(kernel, *std::move(record), [&file](const HostRecord& next) { return file.Save(next); });
  const HostStatus status = reconciler.Reconcile({}, false);
  std::string text = DescribeUndoWrites(status.written, invocation.format);
  for (const Error& error : status.errors) LogWarning("{}", error.message);
  if (!status.errors.empty()) return FailAfter(text, "some changes are still in place; run it again, privileged");
  return text;
}

}  // namespace

Command UndoIsolationCommand() {
  return {.name = "undo-isolation",
          .summary = "undo what the daemon changed in this machine's cgroups and interrupts, after an uninstall",
          .run = UndoIsolation,
          .flags = {{"dry-run", "", "show what would be written, and write nothing"}},
          .uses = {.root = true},
          .examples = {{"What would be restored, from a privileged pod that has the host at /host",
                        "assay undo-isolation --root /host --dry-run"}}};
}

}  // namespace assay::cli
