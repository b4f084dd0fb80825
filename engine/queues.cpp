#include "engine/queues.h"

#include <array>
#include <unordered_map>

#include "kernels/core/error.h"

namespace dither {
namespace {

struct Use {
  std::size_t launch;
  const Access* access;
};

struct History {
  std::unordered_map<const Buffer*, std::vector<Use>> uses;
  std::size_t awaited = 0;  // the other queue has waited for the launches before this one

  // The latest launch that must come before `access`, if it has not been waited for.
  std::optional<std::size_t> conflict(const Access& access) const {
    const auto found = uses.find(access.tensor.buffer().get());
    if (found == uses.end()) return std::nullopt;
    for (auto use = found->second.rbegin(); use != found->second.rend() && use->launch >= awaited;
         ++use) {
      if ((access.writes || use->access->writes) && access.tensor.overlaps(use->access->tensor))
        return use->launch;
    }
    return std::nullopt;
  }
};

}  // namespace

std::vector<std::optional<std::size_t>> cross_queue_waits(const Program& program) {
  const std::vector<Launch>& launches = program.launches();
  std::vector<std::optional<std::size_t>> waits(launches.size());
  std::array<History, 2> histories;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (i > 0 && launches[i].phase != launches[i - 1].phase) histories = {};
    const bool network = launches[i].queue == Queue::network;
    History& own = histories.at(network ? 1 : 0);
    History& other = histories.at(network ? 0 : 1);
    for (const Access& access : launches[i].accesses) {
      const Buffer* buffer = access.tensor.buffer().get();
      // The planner takes a temporary to be dead after its last launch in the list.
      require(buffer->persistent || !network, "{} can use only persistent tensors",
              launches[i].name);
      if (!buffer->persistent) continue;
      waits[i] = std::max(waits[i], other.conflict(access));
      own.uses[buffer].push_back({i, &access});
    }
    if (waits[i]) other.awaited = *waits[i] + 1;
  }
  return waits;
}

}  // namespace dither
