#include "tools/output/figures.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/files.h"
#include "tools/cluster/team.h"

namespace dither {
namespace {

std::string four_digits(double value) {
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  return value == 0 ? "0" : four_digits(value) + *unit;
}

// Its columns are the first row's keys. Numbers stand to the right.
std::string table(const Figures& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& column : rows.front().items()) {
    std::vector<std::string> cells{column.key()};
    bool words = false;
    for (const Figures& row : rows) {
      const Figures value = row.value(column.key(), Figures());
      cells.push_back(cell_text(column.key(), value));
      words |= value.is_string();
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i] += words ? fmt::format("  {:<{}}", cells[i], width)
                        : fmt::format("  {:>{}}", cells[i], width);
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

std::string to_json(const Figures& figures) { return figures.dump() + '\n'; }

}  // namespace

std::string cell_text(const std::string& key, const Figures& value) {
  if (value.is_null()) return "-";
  if (value.is_string()) return value;
  if (!value.is_number()) return value.dump();
  const double number = value;
  if (key.ends_with("memory_bytes")) return scaled(number, 1024, {" B", " KiB", " MiB", " GiB"});
  if (key.ends_with("bytes")) return scaled(number, 1000, {" B", " kB", " MB", " GB", " TB"});
  if (key == "flops" || key.ends_with("_flops"))
    return scaled(number, 1000, {"", " k", " M", " G", " T", " P"});
  if (key.ends_with("share") || key.ends_with("overhead") || key == "mfu")
    return fmt::format("{:.1f}%", 100 * number);
  return value.is_number_float() ? four_digits(number) : value.dump();
}

std::string as_utf8(const std::string& text) {
  return Figures::parse(Figures(text).dump(-1, ' ', false, Figures::error_handler_t::replace));
}

std::string printable(const std::string& text) {
  const bool has_controls =
      std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
  return has_controls ? Figures(as_utf8(text)).dump() : as_utf8(text);
}

// Single values come last, where a terminal leaves them in view.
std::string to_text(const Figures& figures) {
  std::string tables, values;
  for (const auto& item : figures.items()) {
    if (!item.value().is_array()) {
      values += fmt::format("{:<28} {}\n", item.key(), cell_text(item.key(), item.value()));
    } else if (!item.value().empty()) {
      tables += (tables.empty() ? "" : "\n") + item.key() + '\n' + table(item.value());
    }
  }
  return tables + (tables.empty() || values.empty() ? "" : "\n") + values;
}

Flag result_file_flag(const std::string& name, std::string& path, std::string help) {
  Flag flag = path_flag(name, path, std::move(help));
  flag.set = [&path](const std::string& text) {
    const AtomicFile can_be_written(text);
    path = text;
  };
  return flag;
}

Flags FigureOutput::flags() {
  return {toggle_flag("json", json, "Print JSON"),
          result_file_flag("out", out, "Also write the JSON to this file")};
}

void FigureOutput::save(const Figures& figures) const {
  if (!out.empty() && team().first()) write_file(out, to_json(figures));
}

void FigureOutput::print(const Figures& figures) const {
  if (team().first()) fmt::print("{}", json ? to_json(figures) : to_text(figures));
  save(figures);
}

}  // namespace dither
