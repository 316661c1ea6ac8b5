#include <gmock/gmock.h>

#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class RuntimeCommands : public testing::Test {
 protected:
  RuntimeCommands() {
    tree_.Write("/etc/containerd/config.toml", R"(version = 3
      [plugins."io.containerd.cri.v1.runtime".containerd.runtimes]
      kata.runtime_type = "io.containerd.kata.v2")");
    for (const char* path : {"/usr/bin/runc", "/usr/bin/containerd-shim-runc-v2"})
      tree_.Write(path, "#!/bin/sh\n", 0755);
  }

  Tree tree_;
};

TEST_F(RuntimeCommands, ShowEachHandlerWithItsReasonAndEvidence) {
  const std::string text = RunAssay({"runtimes", "--root", tree_.root()}).output;
  EXPECT_THAT(text, ContainsRegex("kata +broken +- +the shim containerd-shim-kata-v2 is not found"));
  EXPECT_THAT(text, ContainsRegex(R"(runc \(default\) +ready)"));
  EXPECT_EQ(AssayJson({"runtimes", "--root", tree_.root()})["handlers"].items().at(1), Yaml(R"(
      {name: runc, state: ready, reason: "", default: true, type: io.containerd.runc.v2, features: [],
       evidence: [built in, shim /usr/bin/containerd-shim-runc-v2, binary /usr/bin/runc]})"));
}

TEST_F(RuntimeCommands, NoRuntimeIsAnAnswerAndABrokenFileIsAnError) {
  const Tree bare;
  EXPECT_EQ(AssayJson({"runtimes", "--root", bare.root()})["handlers"], Value::List());
  EXPECT_EQ(AssayJson({"runtimeclasses", "--root", bare.root()})["items"], Value::List());
  bare.Write("/etc/containerd/config.toml", "imports = [ , ]");
  for (const char* command : {"runtimes", "runtimeclasses"}) {
    const ProcessResult result = RunAssay({command, "--root", bare.root()});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.errors, HasSubstr("/etc/containerd/config.toml:1"));
  }
}

TEST_F(RuntimeCommands, ClassesAreForTheHandlersFoundOrNamed) {
  const ProcessResult found = RunAssay({"runtimeclasses", "--root", tree_.root()});
  EXPECT_EQ(Yaml(found.output)["items"].items().size(), 2);
  EXPECT_THAT(found.errors, HasSubstr("kata is broken on this machine"));
  const Value named = AssayJson({"runtimeclasses", "--root", tree_.root(), "--handler", "spin"})["items"];
  ASSERT_EQ(named.items().size(), 1);
  EXPECT_EQ(named.items()[0]["handler"].text(), "spin");
  EXPECT_EQ(RunAssay({"runtimeclasses", "--root", tree_.root(), "--handler", "No_Name"}).exit_code, 1);
}

}  // namespace
}  // namespace assay::test
