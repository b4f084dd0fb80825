#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace dither {

// Its message names the cause, and can be shown to a user as it is.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) fail(message, std::forward<Args>(args)...);
}

}  // namespace dither
