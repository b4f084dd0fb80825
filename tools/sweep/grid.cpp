#include "tools/sweep/grid.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/core/error.h"

namespace dither {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostRuns = 10'000;
constexpr std::uintmax_t kMostBytes = 1 << 20;
constexpr int kMostLevels = 8;

std::string flag_name(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key;
}

Json parse(const fs::path& file) {
  require(!fs::is_regular_file(file) || fs::file_size(file) <= kMostBytes,
          "{} is larger than a sweep file may be, which is 1 MiB", file.string());
  // The parser would keep the last of two equal keys, and runs would go missing.
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
    require(depth <= 4 * kMostLevels, "{} is nested too deeply", file.string());
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key) {
      require(keys.back().insert(flag_name(value)).second, "{} has {} twice in one object",
              file.string(), value.dump());
    }
    return true;
  };
  try {
    return Json::parse(read_file(file), watch, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    fail("{} is not valid JSON: {}", file.string(), error.what());
  }
}

// Where in the files an object stands.
struct Place {
  fs::path file;
  int level = 0;
  bool is_case = false;
};

class Expansion {
 public:
  explicit Expansion(const Flags& known) : known_(known) {}

  void add(const Json& object, GridPoint point, const Place& place) {
    const std::string file = place.file.string();
    require(object.is_object(), "{}: {} should be a JSON object", file,
            place.is_case ? "a case, unless it names a file," : "a sweep");
    require(place.level <= kMostLevels,
            "{}: cases go more than {} deep; does a file include itself?", file, kMostLevels);
    for (const auto& item : object.items()) {
      const std::string& key = item.key();
      if (key == "grid" || key == "cases" || (key == "out" && !place.is_case)) continue;
      set(point, key, item.value(), file);
      if (place.is_case) point.varied.insert(flag_name(key));
      require(!item.value().is_array() || takes_a_list(flag_name(key)),
              R"({}: --{} takes one value; to try several, move it into "grid")", file, key);
    }
    const Json grid = object.value("grid", Json::object());
    require(grid.is_object(), R"({}: "grid" should be an object, such as {{"seed": [0, 1]}})",
            file);
    add_axes(grid.begin(), grid.end(), object, point, place);
  }

  std::vector<GridPoint> points;

 private:
  void add_axes(const Json::const_iterator& axis, const Json::const_iterator& end,
                const Json& object, GridPoint point, const Place& place) {
    if (axis == end) return add_cases(object, point, place);
    require(axis->is_array() && !axis->empty(),
            R"({}: {} in "grid" should be a list of one value or more)", place.file.string(),
            axis.key());
    point.varied.insert(flag_name(axis.key()));
    for (const Json& value : *axis) {
      set(point, axis.key(), value, place.file);
      add_axes(std::next(axis), end, object, point, place);
    }
  }

  void add_cases(const Json& object, const GridPoint& point, const Place& place) {
    if (!object.contains("cases")) {
      require(points.size() < kMostRuns, "{} makes more than {} runs, which is the limit",
              place.file.string(), kMostRuns);
      points.push_back(point);
      return;
    }
    const Json& cases = object["cases"];
    require(cases.is_array() && !cases.empty(),
            R"({}: "cases" should be a list of one object or file name, or more)",
            place.file.string());
    for (const Json& one : cases) {
      if (one.is_string()) {
        const fs::path included = place.file.parent_path() / one.get<std::string>();
        add(parse(included), point, {included, place.level + 1, false});
      } else {
        add(one, point, {place.file, place.level + 1, true});
      }
    }
  }

  // Null brings back the default.
  void set(GridPoint& point, const std::string& key, const Json& value,
           const std::string& file) const {
    require_known(known_, {{flag_name(key), ""}}, file, "a run of a sweep");
    point.flags.erase(flag_name(key));
    point.flags.merge(flags_from_json(Json{{key, value}}.dump(), file));
  }

  bool takes_a_list(const std::string& name) const {
    const std::string& placeholder = std::ranges::find(known_, name, &Flag::name)->placeholder;
    return placeholder == "SET" || placeholder.find(',') != std::string::npos;
  }

  const Flags& known_;
};

}  // namespace

Grid read_grid(const fs::path& file, const Flags& known) {
  const Json whole = parse(file);
  Expansion expansion(known);
  expansion.add(whole, {}, {file});
  const Json out = whole.value("out", Json(""));
  require(out.is_string(), R"({}: "out" should be a folder's name)", file.string());
  return {out.get<std::string>(), std::move(expansion.points)};
}

}  // namespace dither
