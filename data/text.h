// What the readers of names, label files and flags share.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <string>
#include <string_view>

namespace dither {

constexpr std::string_view kDigits = "0123456789";

// NaN, which fails every comparison, unless all of the text is a number.
inline double parse_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? value : NAN;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

// Whatever its case.
inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, lower_case(word)) != words.end();
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// These three take paths apart many times faster than std::filesystem, for millions of names.
inline std::string_view last_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

inline std::string_view extension_of(std::string_view path) {
  const std::string_view name = last_name(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

inline std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.size() - extension_of(path).size());
}

// The WordNet id that is all of `text`, or leads it as in n01440764_2708.JPEG; or nothing.
inline std::string_view leading_wordnet_id(std::string_view text, char follower) {
  constexpr std::size_t kLength = 9;
  const bool leads = text.starts_with('n') &&
                     std::min(text.find_first_not_of(kDigits, 1), text.size()) == kLength &&
                     (text.size() == kLength || text[kLength] == follower);
  return text.substr(0, leads ? kLength : 0);
}

}  // namespace dither
