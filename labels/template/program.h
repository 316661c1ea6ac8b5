#pragma once

#include <map>
#include <string>
#include <vector>

#include "labels/template/datum.h"
#include "labels/template/functions.h"

namespace assay::templates {

struct Operand;
// A function and its arguments, or one value.
using Command = std::vector<Operand>;

struct Pipeline {
  // Variables are numbered within their template, and 0 is "$".
  std::vector<size_t> variables;
  std::vector<Command> commands;
};

struct Operand {
  enum class Kind { kConstant, kDot, kVariable, kFunction, kPipeline };

  Kind kind = Kind::kDot;
  Datum constant;
  size_t variable = 0;
  const Function* function = nullptr;
  Pipeline pipeline;
  // The ".a.b" that follows.
  std::vector<std::string> fields;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind { kText, kAction, kIf, kWith, kRange, kBreak, kContinue, kTemplate };

  Kind kind = Kind::kText;
  int line = 0;
  // To be printed, or the name of the template to call.
  std::string text;
  Pipeline pipeline;
  Block body;
  Block otherwise;
};

struct Definition {
  Block body;
  size_t variables = 1;
};

struct Program {
  std::string source;
  Definition main;
  std::map<std::string, Definition, std::less<>> named;
};

Result<Program> ParseProgram(std::string_view source);

}  // namespace assay::templates
