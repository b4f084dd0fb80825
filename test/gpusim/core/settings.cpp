#include "test/gpusim/core/settings.h"

#include <cctype>
#include <charconv>
#include <cstdlib>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

std::string text_of(std::string_view option, std::string_view usual = {}) {
  const char* text = std::getenv(variable_for(option).c_str());
  return std::string(text ? text : usual);
}

bool chooses(std::string_view option, std::string_view usual, std::string_view other) {
  const std::string text = text_of(option, usual);
  if (text != usual && text != other) {
    fail(fmt::format("{} takes {} or {}, not {}", option, usual, other, text));
  }
  return text == other;
}

template <class T>
T number_of(std::string_view option, T usual, T least, T most) {
  const std::string text = text_of(option, std::to_string(usual));
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || *end != '\0' || number < least || number > most) {
    fail(fmt::format("{} takes a whole number from {} to {}, not {}", option, least, most, text));
  }
  return number;
}

Settings read_settings() {
  const Arch& chosen = chooses("--arch", kAmpere.name, kHopper.name) ? kHopper : kAmpere;
  const int most = chosen.multiprocessors;
  return {.arch = chosen,
          .gpus = number_of("--gpus", 1, 1, kMaxGpus),
          .multiprocessors = number_of("--multiprocessors", most, 2, most),
          .name_suffix = text_of("--name-suffix"),
          .stats_path = text_of("--stats"),
          .eager_copies = chooses("--copies", "lazy", "eager"),
          .seed = number_of<uint32_t>("--seed", 0, 0, UINT32_MAX),
          .misalign_shared = chooses("--shared-base", "1024", "declared")};
}

}  // namespace

std::string variable_for(std::string_view option) {
  std::string name = "GPUSIM";
  for (const char c : option.substr(1)) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

const Settings& settings() {
  static const auto* const kSettings = new Settings(read_settings());
  return *kSettings;
}

}  // namespace gpusim
