// The signals that ask a run to save and exit.
#pragma once

#include <vector>

namespace dither {

// SIGINT, SIGTERM and SIGUSR1; and SIGHUP, except under nohup.
std::vector<int> stop_signals();

// From now on they are only noted, however often they come: `timeout` and launchers send each
// twice.
void catch_stop_signals();
// The last one noted, or 0.
int stop_signal();
// They end the process again.
void release_stop_signals();

// A closed pipe or a file at its size limit then fails the write, and does not end the process.
void survive_failed_writes();

}  // namespace dither
