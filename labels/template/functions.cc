#include "labels/template/functions.h"

#include <algorithm>

#include "base/text.h"

namespace assay::templates {
namespace {

std::string_view TypeOfLetter(char letter) {
  switch (letter) {
    case 's':
      return "string";
    case 'i':
      return "int";
    case 'b':
      return "bool";
    case 'l':
      return "list";
    case 'm':
      return "map";
    default:
      return "";
  }
}

Status CheckArguments(std::string_view signature, std::span<const Datum> arguments) {
  const bool repeats = signature.ends_with('*');
  if (repeats) signature.remove_suffix(1);
  const size_t least = signature.size() - (repeats ? 1 : 0);
  if (arguments.size() < least || (!repeats && arguments.size() > least)) {
    return Invalid("takes {}{} argument{}, not {}", repeats ? "at least " : "", least, least == 1 ? "" : "s",
                   arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view wanted = TypeOfLetter(signature[std::min(i, signature.size() - 1)]);
    if (wanted.empty() || wanted == arguments[i].TypeName()) continue;
    return Invalid("argument {} must be of type {}, not {}", i + 1, wanted, arguments[i].TypeName());
  }
  return {};
}

}  // namespace

const Function* FindFunction(std::string_view name) {
  for (const auto table :
       {BuiltInFunctions(), StringFunctions(), PatternFunctions(), CollectionFunctions(), NumberFunctions()}) {
    if (const auto found = std::ranges::find(table, name, &Function::name); found != table.end()) return &*found;
  }
  if (!name.starts_with("must") || name.size() < 5 || name[4] < 'A' || name[4] > 'Z') return nullptr;
  return FindFunction(Lower(name.substr(4, 1)).append(name.substr(5)));
}

Answer Invoke(const Function& function, const Call& call) {
  ASSAY_TRY(CheckArguments(function.signature, call.arguments));
  size_t taken = 0;
  if (!function.picks) {
    for (const Datum& argument : call.arguments) taken += argument.weight();
  }
  ASSAY_TRY(call.budget.SpendBytes(taken));
  ASSAY_ASSIGN(Datum answer, function.run(call));
  if (answer.text() && answer.text()->size() > kMaxText) {
    return Invalid("makes more than the limit of {} bytes of text", kMaxText);
  }
  if (answer.depth() > kMaxDepth) return Invalid("nests values deeper than the limit of {} levels", kMaxDepth);
  if (function.picks && !answer.text()) return answer;
  if (answer.weight() > kMaxWeight) return Invalid("makes a value larger than the limit of {} bytes", kMaxWeight);
  ASSAY_TRY(call.budget.SpendBytes(answer.weight() - std::min(answer.weight(), taken)));
  return answer;
}

}  // namespace assay::templates
