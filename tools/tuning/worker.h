// The child process in which variants are tried. It may crash or hang, so it says what it is about
// to do, in lines of JSON on stdout:
//
//   {"outcome": "trying", "choice", "variant"}   before a variant's first launch
//   {"outcome": "preparing"}                     before work that only portable kernels do
//   a Verdict                                    after a variant
#pragma once

#include <string>

namespace dither {

constexpr const char* kWorkerFlag = "trials";  // of `dither check`
constexpr const char* kTrying = "trying";
constexpr const char* kPreparing = "preparing";

// `order` is JSON, with a "job" and the "verdicts" so far. It stops after a variant that is wrong,
// which may have written anywhere.
void run_trials(const std::string& order);

}  // namespace dither
