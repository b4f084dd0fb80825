#include "tools/cli/flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "data/text.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

using Json = nlohmann::ordered_json;

// The fewest letters to insert, delete or replace.
std::size_t edit_distance(const std::string& one, const std::string& other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter != other[j - 1] ? 1 : 0);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

// Through a double, so that 2e5 and 256.0 count, as scripts write them.
Index parse_integer(const std::string& name, const std::string& text, Index least, Index most) {
  const double number = parse_number(text);
  require(number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
              number == std::floor(number),
          "--{} takes a whole number from {} to {}, not '{}'", name, least, most, text);
  return static_cast<Index>(number);
}

double parse_within(const std::string& name, const std::string& text, Range range) {
  const double value = parse_number(text);
  require(value >= range.least && value <= range.most, "--{} takes {}, not '{}'", name, range.words,
          text);
  return value;
}

std::vector<double> parse_list(const std::string& name, const std::string& text, Range range) {
  std::vector<double> values;
  for (const std::string& item : split(text, ','))
    values.push_back(parse_within(name, item, range));
  return values;
}

Shape parse_shape(const std::string& name, const std::string& text) {
  std::vector<Index> sides;
  for (const std::string& side : split(text, 'x'))
    sides.push_back(parse_integer(name, side, 1, 1 << 16));
  require(sides.size() == 2 || sides.size() == 3,
          "--{} takes two or three sides, such as 24x4096x1024, not '{}'", name, text);
  return {sides.size() == 3 ? sides[0] : 1, sides.end()[-2], sides.back()};
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else if (letter != ' ') {
      parts.back() += letter;
    }
  }
  return parts;
}

Flag toggle_flag(const std::string& name, bool& value, std::string help) {
  Flag flag = choice_flag(name, value, {"false", "true"}, std::move(help));
  flag.kind = Flag::Kind::toggle;
  return flag;
}

Flag integer_flag(const std::string& name, Index& value, Index least, Index most,
                  std::string help) {
  const auto set = [=, &value](const std::string& text) {
    value = parse_integer(name, text, least, most);
  };
  // A value below the range is one that has not been chosen.
  const auto get = [=, &value] { return value < least ? "" : std::to_string(value); };
  return {name, std::move(help), Flag::Kind::number, "N", set, get};
}

Flag number_flag(const std::string& name, double& value, Range range, std::string placeholder,
                 std::string help) {
  return {name,
          std::move(help),
          Flag::Kind::number,
          std::move(placeholder),
          [=, &value](const std::string& text) { value = parse_within(name, text, range); },
          [&value] { return fmt::to_string(value); }};
}

Flag amount_flag(const std::string& name, std::optional<double>& value, std::string placeholder,
                 std::string help) {
  return {name,
          std::move(help),
          Flag::Kind::number,
          std::move(placeholder),
          [name, &value](const std::string& text) { value = parse_within(name, text, kFromZero); },
          [&value] { return value ? fmt::to_string(*value) : ""; }};
}

Flag text_flag(std::string name, std::string& value, std::string placeholder, std::string help) {
  return {std::move(name),
          std::move(help),
          Flag::Kind::text,
          std::move(placeholder),
          [&value](const std::string& text) { value = text; },
          [&value] { return value; }};
}

Flag path_flag(std::string name, std::string& value, std::string help) {
  return text_flag(std::move(name), value, "PATH", std::move(help));
}

Flag list_flag(const std::string& name, std::vector<Index>& values, Index least, Index most,
               std::string help) {
  const auto set = [=, &values](const std::string& text) {
    values.clear();
    for (const std::string& item : split(text, ','))
      values.push_back(parse_integer(name, item, least, most));
  };
  const auto get = [&values] { return fmt::format("{}", fmt::join(values, ",")); };
  return {name, std::move(help), Flag::Kind::text, "N,N,...", set, get};
}

Flag word_flag(const std::string& name, const std::vector<std::string>& words,
               const std::function<void(std::size_t)>& set, const std::function<std::size_t()>& get,
               std::string help) {
  const std::string all = fmt::format("{}", fmt::join(words, "|"));
  const auto set_word = [=](const std::string& text) {
    const auto word = std::find(words.begin(), words.end(), text);
    require(word != words.end(), "--{} takes {}, not '{}'", name, all, text);
    set(word - words.begin());
  };
  return {name, std::move(help), Flag::Kind::text, all, set_word, [=] { return words.at(get()); }};
}

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool has_flag(const Flags& flags, const std::string& name) {
  return std::any_of(flags.begin(), flags.end(), [&](const Flag& f) { return f.name == name; });
}

std::string suggestion(const Flags& flags, const std::string& name, const char* prefix) {
  constexpr std::size_t kLongest = 64;
  const std::string typed = lower_case(name.substr(0, kLongest));
  std::string best;
  std::size_t least = SIZE_MAX;
  for (const Flag& flag : flags) {
    const std::size_t distance = edit_distance(typed, flag.name);
    // A part of the other counts too: "batch", or "num-heads".
    const bool close = distance <= std::max<std::size_t>((typed.size() + 1) / 3, 1) ||
                       (typed.size() > 3 && flag.name.starts_with(typed)) ||
                       typed.ends_with("-" + flag.name) || typed.starts_with(flag.name + "-");
    if (close && distance < least) std::tie(best, least) = std::pair(flag.name, distance);
  }
  return best.empty() ? "" : fmt::format("; did you mean {}{}?", prefix, best);
}

void require_known(const Flags& flags, const FlagValues& values, const std::string& source,
                   const std::string& command) {
  for (const auto& item : values) {
    if (has_flag(flags, item.first)) continue;
    fail("{}: {} has no flag --{}{}", source, command, item.first, suggestion(flags, item.first));
  }
}

void apply_flags(const Flags& flags, const FlagValues& values) {
  for (const Flag& flag : flags) {
    const auto given = values.find(flag.name);
    if (given != values.end()) flag.set(given->second);
  }
}

std::string flags_to_json(const Flags& flags) {
  Json object = Json::object();
  for (const Flag& flag : flags) {
    const std::string text = flag.get();
    Json& value = object[flag.name];
    if (!text.empty()) value = flag.kind == Flag::Kind::text ? Json(text) : Json::parse(text);
  }
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

FlagValues flags_from_json(const std::string& text, const std::string& source) {
  Json object;
  try {
    object = Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    fail("{} is not valid JSON: {}", source, error.what());
  }
  require(object.is_object(), "{} should hold one JSON object, of flags and their values", source);
  FlagValues values;
  for (const auto& item : object.items()) {
    std::string name = item.key();
    std::replace(name.begin(), name.end(), '_', '-');
    const Json& value = item.value();
    if (value.is_null()) continue;
    // A list becomes what the command line has for one.
    std::vector<std::string> parts;
    for (const Json& part : value) {
      require(part.is_primitive() && !value.is_object(),
              "{}: {} should be a value or a list of values", source, item.key());
      parts.push_back(part.is_string() ? part.get<std::string>() : part.dump());
    }
    const std::string joined = fmt::format("{}", fmt::join(parts, ","));
    require(values.emplace(name, joined).first->second == joined, "{} has two values for --{}",
            source, name);
  }
  return values;
}

}  // namespace dither
