#include "tools/report/markup.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace dither::report {
namespace {

std::string csv_cell(const Figures& value) {
  if (value.is_null()) return "";
  if (value.is_number_float()) {
    const double number = value;
    return std::isfinite(number) ? fmt::format("{:.7g}", number) : "";
  }
  if (!value.is_string()) return value.dump();
  const auto& text = value.get_ref<const std::string&>();
  // A spreadsheet would run it as a formula.
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : as_utf8(text)) {
    if (static_cast<unsigned char>(letter) < ' ') {
      safe += ' ';  // XML has no way to write most of these
    } else if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::string html_table(const Figures& rows) {
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& column : rows.front().items()) {
    const std::string& key = column.key();
    const bool words = std::any_of(rows.begin(), rows.end(),
                                   [&](const Figures& row) { return row[key].is_string(); });
    const char* style = words ? " class=\"words\"" : "";
    std::string heading = key;
    std::ranges::replace(heading, '_', ' ');
    lines[0] += fmt::format("<th{}>{}</th>", style, heading);
    for (std::size_t i = 0; i < rows.size(); ++i)
      lines[i + 1] += fmt::format("<td{}>{}</td>", style, escaped(cell_text(key, rows[i][key])));
  }
  return fmt::format("<div class=\"wide\"><table>\n<tr>{}</tr>\n</table></div>\n",
                     fmt::join(lines, "</tr>\n<tr>"));
}

std::string csv_header(const Figures& rows) {
  if (rows.empty()) return "";
  std::vector<std::string> keys;
  for (const auto& column : rows.front().items()) keys.push_back(column.key());
  return fmt::format("{}\n", fmt::join(keys, ","));
}

std::string csv_body(const Figures& rows) {
  std::string text;
  for (const Figures& row : rows) {
    for (const Figures& value : row) text += csv_cell(value) + ',';
    text.back() = '\n';
  }
  return text;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= std::uint32_t{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace dither::report
