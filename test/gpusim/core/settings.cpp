#include "test/gpusim/core/settings.h"

#include <charconv>
#include <cstdlib>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

std::string_view text_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? text : "";
}

bool chooses(const char* variable, std::string_view usual, std::string_view other) {
  const std::string_view text = text_of(variable);
  if (!text.empty() && text != usual && text != other) {
    fail(fmt::format("choose {} or {}, not {}", usual, other, text));
  }
  return text == other;
}

uint32_t read_seed() {
  const std::string_view text = text_of(kSeedVariable);
  uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (!text.empty() && (error != std::errc{} || end != text.end())) {
    fail(fmt::format("the seed must be a whole number below 2^32, not {}", text));
  }
  return seed;
}

}  // namespace

const Settings& settings() {
  static const auto* const kSettings = new Settings{
      chooses(kCopiesVariable, "lazy", "eager"), read_seed(),
      chooses(kSharedBaseVariable, "1024", "declared"), std::string(text_of(kStatsVariable))};
  return *kSettings;
}

}  // namespace gpusim
