#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "labels/template/datum.h"

namespace assay::templates {

struct Token {
  enum class Kind {
    kText,      // Between actions.
    kOpen,      // {{
    kClose,     // }}
    kWord,      // A keyword or function.
    kVariable,  // With its "$".
    kField,     // Without its ".".
    kConstant,
    kSymbol,  // ( ) | , = := .
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string text;
  Datum constant;
  int line = 0;
  // No blank comes before it, so a field belongs to the operand on its left.
  bool attached = false;

  bool Is(Kind wanted_kind, std::string_view wanted_text) const { return kind == wanted_kind && text == wanted_text; }
};

// Without comments, and with the blanks beside "{{-" and "-}}" removed. The last token is kEnd.
Result<std::vector<Token>> Tokenize(std::string_view source);

}  // namespace assay::templates
