#include "tools/measure/profile.h"

#include <utility>

#include "engine/files.h"
#include "tools/measure/tally.h"

namespace dither {

Profile::Profile(Device& device, const Executor& executor, Index repeats)
    : program_(executor.program()) {
  std::vector<Device::Work> parts;
  for (const Launch& launch : program_.launches()) parts.push_back(work_of(device, {&launch, 1}));
  timings_ = time_parts(device, parts, std::min<Index>(repeats, 5));
}

Figures Profile::rows(const Roofline& ceilings) const {
  Tally tally;
  double all_ms = 0;
  for (std::size_t i = 0; i < timings_.size(); ++i) {
    const Launch& launch = program_.launches()[i];
    tally[{{"name", launch.name}, {"section", launch.section}, {"shapes", shapes_of(launch)}}].add(
        launch, ceilings, timings_[i].median());
    all_ms += timings_[i].median();
  }
  Figures rows = tally.rows([&](const Total& total) -> Figures {
    return {{"count", total.launches},
            {"ms", total.ms},
            {"share", total.ms / all_ms},
            {"floor_ms", total.floor_ms}};
  });
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Figures& a, const Figures& b) { return a["ms"] > b["ms"]; });
  return rows;
}

void Profile::write_trace(const std::string& path) const {
  Figures events = Figures::array();
  Index now = 0;  // in whole nanoseconds, because a viewer drops slices that overlap by a rounding
  const auto add = [&](const char* name, const char* kind, Index start, const Figures& details) {
    events.push_back({{"name", name},
                      {"cat", kind},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", std::string_view(kind) == "section" ? 1 : 2},
                      {"ts", static_cast<double>(start) / 1e3},
                      {"dur", static_cast<double>(now - start) / 1e3},
                      {"args", details}});
  };
  const std::vector<Launch>& launches = program_.launches();
  Index section_start = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Launch& launch = launches[i];
    const Index start = std::exchange(now, now + std::llround(1e6 * timings_[i].median()));
    add(launch.name, "launch", start,
        {{"shapes", shapes_of(launch)},
         {"source", launch.source},
         {"flops", launch.flops},
         {"bytes", launch.bytes()}});
    if (i + 1 < launches.size() && std::string_view(launches[i + 1].section) == launch.section)
      continue;
    add(launch.section, "section", std::exchange(section_start, now),
        {{"phase", program_.phase_name(launch.phase)}});
  }
  write_file(path, Figures{{"traceEvents", events}}.dump());
}

Flag trace_flag(std::string& path) {
  return result_file_flag("trace", path,
                          "Write each launch's time to this JSON file, for Perfetto");
}

}  // namespace dither
