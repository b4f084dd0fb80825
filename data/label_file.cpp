#include "data/label_file.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <optional>

#include "data/text.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

using Fields = std::vector<std::string>;

// Windows' programs write UTF-16 or UTF-8, and start either with a byte order mark.
std::string to_utf8(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return std::string(bytes);
  std::string wide(bytes);
  std::string text(2 * wide.size(), '\0');
  char* from = wide.data();
  char* to = text.data();
  std::size_t unread = wide.size();
  std::size_t room = text.size();
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  iconv(converter.get(), &from, &unread, &to, &room);
  require(unread == 0, "{} is damaged UTF-16 text", path);
  text.resize(text.size() - room);
  return text;
}

// macOS spells é in a file's name as e and an accent. What is not UTF-8 stays as it is.
std::string composed(std::string_view text) {
  std::string plain(text);
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; })) return plain;
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> result(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(plain.c_str())), std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : plain;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

// The one that most lines have, since a name may hold any of them.
char separator_of(const std::vector<std::string_view>& lines) {
  const auto filled =
      std::ranges::count_if(lines, [](std::string_view line) { return !trimmed(line).empty(); });
  for (const char separator : {'\t', ';', ','}) {
    const auto has_it = [=](std::string_view line) { return line.find(separator) != line.npos; };
    if (2 * std::ranges::count_if(lines, has_it) > filled) return separator;
  }
  return ' ';
}

// A field in double quotes can hold the separator, and has each of its own quotes twice.
Fields split_at(std::string_view line, char separator) {
  Fields fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i).starts_with("\"\"")) {
      fields.back() += line[i++];
    } else if (line[i] == '"' && (quoted || trimmed(fields.back()).empty())) {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  return fields;
}

// Where spaces separate, only the last does, so that a path can hold others.
Fields fields_of(std::string_view line, char separator) {
  if (separator != ' ') return split_at(line, separator);
  std::string marked(trimmed(line));
  const std::size_t gap = marked.find_last_of(" \t");
  if (gap != marked.npos) marked[gap] = '\n';
  return split_at(marked, '\n');
}

struct Columns {
  std::size_t image = 0, label = 1;
};

// The earlier of `names` win, as "id" and "index" may also be a table's own row numbers.
std::optional<std::size_t> column_named(const Fields& header,
                                        std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t i = 0; i < header.size(); ++i) {
      std::string letters = lower_case(header[i]);
      std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
      if (letters == name) return i;
    }
  }
  return std::nullopt;
}

std::optional<Columns> read_header(const Fields& fields) {
  const auto image = column_named(fields, {"path", "filepath", "imagepath", "filename", "file",
                                           "image", "imagename", "imageid", "name", "id"});
  const auto label = column_named(fields, {"label", "labels", "predictionstring", "class",
                                           "classid", "target", "category", "index"});
  return image && label ? std::optional(Columns{*image, *label}) : std::nullopt;
}

bool is_number(std::string_view line) {
  line = trimmed(line);
  return !line.empty() && line.find_first_not_of(kDigits) == line.npos;
}

}  // namespace

LabelFile::LabelFile(std::string_view bytes, std::string path) : path_(std::move(path)) {
  const std::string text = to_utf8(bytes, path_);
  require(text.find('\0') == text.npos, "{} is not a text file", path_);
  const std::vector<std::string_view> lines = lines_of(text);
  const char separator = separator_of(lines);

  // A title may stand above the header.
  constexpr std::size_t kHeaderWithin = 10;
  Columns columns;
  std::size_t first = 0;
  for (std::size_t i = 0; first == 0 && i < std::min(lines.size(), kHeaderWithin); ++i) {
    if (const std::optional<Columns> named = read_header(fields_of(lines[i], separator))) {
      columns = *named;
      first = i + 1;
    }
  }
  for (std::size_t i = first; i < lines.size(); ++i) {
    const Fields fields = fields_of(lines[i], separator);
    if (fields.size() > std::max(columns.image, columns.label) && !fields[columns.image].empty())
      add(fields[columns.image], fields[columns.label], static_cast<Index>(i) + 1);
  }
  require(!lines_.empty() || std::ranges::none_of(lines, is_number),
          "{} has one number a line, like the ImageNet devkit's ground truth. That numbers the "
          "classes in another order than their sorted WordNet ids, so its labels would be wrong; "
          "use Kaggle's LOC_val_solution.csv, or lines of 'path index'",
          path_);
  require(!lines_.empty(), "{} has no line with an image and its label", path_);
}

void LabelFile::add(std::string_view image, std::string_view label, Index number) {
  std::string key = composed(image);
  std::ranges::replace(key, '\\', '/');
  if (key.starts_with("./")) key.erase(0, 2);
  if (key.starts_with('/')) key.erase(0, 1);
  // Kaggle's labels go on with boxes.
  if (const std::string_view id = leading_wordnet_id(label, ' '); !id.empty()) label = id;
  const Line& line = lines_.try_emplace(key, Line{std::string(label), number}).first->second;
  require(line.label == label, "{}: lines {} and {} give {} different labels", path_, line.number,
          number, image);
}

// The longest match wins, so that train/1.jpg and val/1.jpg stay apart.
LabelFile::Line* LabelFile::find(std::string_view image, std::string_view folder) {
  const std::size_t last_start = folder.size() + 1;
  for (std::size_t start = 0; start <= last_start; ++start) {
    if (start > 0 && image[start - 1] != '/') continue;
    const std::string_view tail = image.substr(start);
    for (const std::string_view key : {tail, without_extension(tail)}) {
      if (const auto line = lines_.find(composed(key)); line != lines_.end()) return &line->second;
    }
  }
  return nullptr;
}

Labels LabelFile::label(std::span<const std::string> images, std::string_view folder) {
  const auto is_named = [&](const std::string& image) { return find(image, folder) != nullptr; };
  if (lines_.empty() || std::ranges::none_of(images, is_named)) return {};
  ++uses_;
  LabelCollector labels;
  for (const std::string& image : images) {
    Line* line = find(image, folder);
    require(line != nullptr, "{} has no line for {}", path_, image);
    require(!line->taken, "{}: line {} fits {} and another image too; give more of their paths",
            path_, line->number, image);
    line->taken = true;
    labels.add_text(line->label, fmt::format("{}, line {}: {}", path_, line->number, image));
  }
  return labels.finish();
}

}  // namespace dither
