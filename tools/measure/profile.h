// The time of each launch, in its place in a running program.
#pragma once

#include "tools/measure/bench.h"

namespace dither {

class Profile {
 public:
  // Runs the program a few more times. The executor must outlive the profile.
  Profile(Device& device, const Executor& executor, Index repeats);

  // Launches that differ only in their layer make one row. The slowest rows come first.
  Figures rows(const Roofline& ceilings) const;
  // In the Trace Event Format, which Perfetto opens. Launches lie end to end, at their medians.
  void write_trace(const std::string& path) const;

 private:
  const Program& program_;
  std::vector<Timings> timings_;
};

Flag trace_flag(std::string& path);

}  // namespace dither
