#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "lib/base/process.h"
#include "lib/base/value.h"

namespace assay::test {

// The value of a result. An error is thrown, which fails the test with its message.
template <class T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// The message of a result that is meant to be an error, for matchers.
template <class T>
std::string ErrorOf(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

// The standard output of a program that must exit with 0.
std::string MustRun(std::vector<std::string> arguments, std::string input = "");
// Starts a server that appends its output to `log`. It dies with the calling thread, however that ends.
Process StartTied(std::vector<std::string> arguments, const std::string& log, StringMap environment);

// The built `assay`, with no kubeconfig or cluster from the environment.
ProcessResult RunAssay(std::vector<std::string> arguments);
// The same with `-o json`; it must succeed.
Value AssayJson(std::vector<std::string> arguments);
// What hides the developer's own cluster from a program under test.
StringMap IsolatedEnvironment();

// The only document of a YAML or JSON text.
Value Yaml(std::string_view text);

// Polls. The time-out is generous and is no measure of speed.
bool Eventually(const std::function<bool()>& condition, Milliseconds timeout = std::chrono::seconds(60));

// Checks that a file in the checkout has this content; under `./dev generate`, writes it.
void ExpectGenerated(std::string_view relative_path, const std::string& content);

}  // namespace assay::test
