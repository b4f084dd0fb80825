// Collectives run beside the kernels, in a queue of their own. Where one queue must wait for the
// other follows from the launches' accesses, so no model or optimizer ever places an event.
#pragma once

#include <optional>

#include "engine/program.h"

namespace dither {

// For each launch, the earlier launch in the other queue that it must wait for, unless an earlier
// wait has seen to that. The queues also meet at both ends of a phase.
std::vector<std::optional<std::size_t>> cross_queue_waits(const Program& program);

}  // namespace dither
