#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay::test {

// One thing that a page of the manual has its reader do.
struct GuideStep {
  enum class Kind {
    // A `yaml` block. Its first line is a comment that names the file.
    kWriteFile,
    // A command of an `sh` block.
    kRun,
    // A command of a `console` block. It must only read, because it is repeated until it prints what the page shows.
    kRunAndCompare,
    // An `sh` block whose first line begins with "# On the node".
    kRunOnNode,
  };

  Kind kind = Kind::kRun;
  // Of the block's first line.
  int line = 0;
  std::string heading;
  // Whether its section has the line "<!-- Tested on a real node. -->".
  bool needs_real_node = false;
  // The file's content, the command or the script.
  std::string text;
  std::string file_name;
  std::string shown_output;
};

// Throws for a block that nothing would run: one in another language, or a file that no later command names.
std::vector<GuideStep> ParseGuidePage(std::string_view markdown);

// Spacing and blank lines do not count. In `shown`, "..." stands for any text in a line, and alone for any lines.
bool MatchesShownOutput(std::string_view shown, std::string_view actual);

}  // namespace assay::test
