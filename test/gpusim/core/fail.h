// The two ways in which gpusim says no.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace gpusim {

// Prints the message and ends the process: for faults, which no caller should be able to ignore.
[[noreturn]] void fail(std::string_view message);

// A call that the real library answers with an error code. The entry point catches it.
template <class Status>
struct Refusal {
  Status status;
  std::string why;
};

template <class Status, class... Args>
[[noreturn]] void refuse(Status status, std::string_view why, const Args&... args) {
  throw Refusal<Status>{status, fmt::vformat(why, fmt::make_format_args(args...))};
}

template <class Status, class... Args>
void require(bool condition, Status status, std::string_view why, const Args&... args) {
  if (!condition) refuse(status, why, args...);
}

// Runs the body of an entry point. Zero is success in every library.
template <class Status, class Body>
Status status_of(std::string_view call, const Body& body) {
  try {
    body();
    return Status{};
  } catch (const Refusal<Status>& refusal) {
    fmt::print(stderr, "gpusim: {} refused: {}\n", call, refusal.why);
    return refusal.status;
  }
}

}  // namespace gpusim
