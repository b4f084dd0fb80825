// What a command has found out, as JSON and as text. The text is made from the JSON, so the two
// cannot differ: a list of objects becomes a table, and a key's last word says how its values read.
#pragma once

#include <nlohmann/json.hpp>

#include "tools/cli/flags.h"

namespace dither {

using Figures = nlohmann::ordered_json;

std::string to_text(const Figures& figures);
std::string cell_text(const std::string& key, const Figures& value);

// A path need not be UTF-8. Its other bytes become U+FFFD.
std::string as_utf8(const std::string& text);
// The same, with control characters spelled out, so that a name stays one cell of a table.
std::string printable(const std::string& text);

// Null where there is no value.
template <class T>
Figures or_null(const std::optional<T>& value) {
  return value ? Figures(*value) : Figures();
}

// A path that cannot be written is refused at once, rather than after the work.
Flag result_file_flag(const std::string& name, std::string& path, std::string help);

struct FigureOutput {
  bool json = false;
  std::string out;

  Flags flags();
  // Keeps what is known so far, if there is a file to keep it in.
  void save(const Figures& figures) const;
  void print(const Figures& figures) const;
};

}  // namespace dither
