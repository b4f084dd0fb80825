// Flags as data. One table serves the command line, --config, config.json and --help.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/view.h"

namespace dither {

// Flags by name, with their values as a user would type them.
using FlagValues = std::map<std::string, std::string>;

// Reads and writes one variable, which must outlive it.
struct Flag {
  enum class Kind { toggle, number, text };

  std::string name;  // with "-" between words
  std::string help;
  Kind kind;
  std::string placeholder;
  std::function<void(const std::string&)> set;  // throws an Error that names the flag
  std::function<std::string()> get;             // empty while the value is left to the program
};
using Flags = std::vector<Flag>;

struct Range {
  double least, most;  // both included
  const char* words;
};
constexpr Range kFromZero{0, std::numeric_limits<double>::max(), "a number from 0 up"};

Flag toggle_flag(const std::string& name, bool& value, std::string help);
Flag integer_flag(const std::string& name, Index& value, Index least, Index most, std::string help);
Flag number_flag(const std::string& name, double& value, Range range, std::string placeholder,
                 std::string help);
// A number from 0 up, which may be left out.
Flag amount_flag(const std::string& name, std::optional<double>& value, std::string placeholder,
                 std::string help);
Flag text_flag(std::string name, std::string& value, std::string placeholder, std::string help);
Flag path_flag(std::string name, std::string& value, std::string help);
// Whole numbers, with commas between them.
Flag list_flag(const std::string& name, std::vector<Index>& values, Index least, Index most,
               std::string help);

// For flags of other kinds. The parsers throw an Error that names the flag.
Index parse_integer(const std::string& name, const std::string& text, Index least, Index most);
double parse_within(const std::string& name, const std::string& text, Range range);
std::vector<double> parse_list(const std::string& name, const std::string& text, Range range);
// AxBxC, or BxC for an A of 1.
Shape parse_shape(const std::string& name, const std::string& text);
std::vector<std::string> split(const std::string& text, char separator);

// One of `words`; `set` and `get` deal in its position there.
Flag word_flag(const std::string& name, const std::vector<std::string>& words,
               const std::function<void(std::size_t)>& set, const std::function<std::size_t()>& get,
               std::string help);

// For an enum or a bool, whose values count up from 0 as the words do.
template <class Enum>
Flag choice_flag(const std::string& name, Enum& value, const std::vector<std::string>& words,
                 std::string help) {
  return word_flag(
      name, words, [&value](std::size_t i) { value = static_cast<Enum>(i); },
      [&value] { return static_cast<std::size_t>(value); }, std::move(help));
}

Flags operator+(Flags first, const Flags& second);

bool has_flag(const Flags& flags, const std::string& name);

// "; did you mean --NAME?" with the flag that is spelt most like `name`, if any is close.
std::string suggestion(const Flags& flags, const std::string& name, const char* prefix = "--");
// Refuses a name that is none of `flags`. `source` and `command` are named in the error.
void require_known(const Flags& flags, const FlagValues& values, const std::string& source,
                   const std::string& command);

// Sets those of `flags` that have a value in `values`.
void apply_flags(const Flags& flags, const FlagValues& values);

std::string flags_to_json(const Flags& flags);
// `source` is named in errors.
FlagValues flags_from_json(const std::string& text, const std::string& source);

}  // namespace dither
