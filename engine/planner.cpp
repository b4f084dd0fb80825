#include "engine/planner.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "kernels/core/error.h"

namespace dither {
namespace {

// Best-fit allocation of offsets. It grows at its end when no gap will do.
class Arena {
 public:
  Index take(Index bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      give_back(size_, bytes);
      best = std::prev(gaps_.end());
      best->second = bytes;
      size_ = best->first + bytes;
    }
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > bytes) gaps_[offset + bytes] = room - bytes;
    return offset;
  }

  void give_back(Index offset, Index bytes) {
    const auto gap = gaps_.emplace(offset, bytes).first;
    join_with_next(gap);
    if (gap != gaps_.begin()) join_with_next(std::prev(gap));
  }

  Index size() const { return size_; }

 private:
  using Gaps = std::map<Index, Index>;  // offset to length

  void join_with_next(Gaps::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps_.erase(next);
  }

  Gaps gaps_;
  Index size_ = 0;
};

// Everything but the offsets. Temporaries come in the order of their first launches.
MemoryPlan find_lifetimes(const std::vector<Launch>& launches) {
  MemoryPlan plan;
  std::unordered_set<Buffer*> persistent;
  std::unordered_map<Buffer*, std::size_t> numbers;
  for (std::size_t time = 0; time < launches.size(); ++time) {
    for (const Access& access : launches[time].accesses) {
      Buffer* buffer = access.tensor.buffer().get();
      if (buffer->persistent) {
        if (persistent.insert(buffer).second) plan.persistent.push_back(buffer);
        continue;
      }
      const auto [number, is_new] = numbers.emplace(buffer, plan.temporaries.size());
      if (is_new) plan.temporaries.push_back({buffer, 0, time, time});
      Placement& placement = plan.temporaries[number->second];
      require(!access.reads || !is_new, "launch {} ({}) reads a temporary that nothing has written",
              time, launches[time].name);
      placement.last = time;
    }
  }
  return plan;
}

Index footprint(const Buffer& buffer) { return buffer.bytes * (1 + buffer.copies_in_transit); }

}  // namespace

Index MemoryPlan::bytes(bool reuse_memory) const {
  Index sum = reuse_memory ? arena_bytes : 0;
  for (const Placement& placement : temporaries) sum += reuse_memory ? 0 : placement.buffer->bytes;
  for (const Buffer* buffer : persistent) sum += footprint(*buffer);
  return sum;
}

std::map<std::string, Index> memory_by_purpose(const Program& program, const MemoryPlan& plan) {
  std::map<std::string, Index> bytes;
  for (const Buffer* buffer : plan.persistent) bytes[buffer->purpose] += footprint(*buffer);

  std::vector<Index> alive(program.launches().size() + 1);
  for (const Placement& placement : plan.temporaries) {
    alive[placement.first] += placement.buffer->bytes;
    alive[placement.last + 1] -= placement.buffer->bytes;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  const std::size_t peak = std::max_element(alive.begin(), alive.end()) - alive.begin();
  for (const Placement& placement : plan.temporaries) {
    if (placement.first > peak || placement.last < peak) continue;
    const char* section = program.launches()[placement.first].section;
    bytes[fmt::format("temporaries: {}", section)] += placement.buffer->bytes;
  }
  bytes["temporaries: gaps"] = plan.arena_bytes - alive[peak];
  return bytes;
}

MemoryPlan plan_memory(const Program& program) {
  MemoryPlan plan = find_lifetimes(program.launches());
  const auto padded = [](const Placement& p) { return round_up(p.buffer->bytes, kAlignment); };
  Arena arena;
  std::multimap<std::size_t, const Placement*> alive;  // by last launch
  for (Placement& next : plan.temporaries) {
    while (!alive.empty() && alive.begin()->first < next.first) {
      const Placement& dead = *alive.begin()->second;
      arena.give_back(dead.offset, padded(dead));
      alive.erase(alive.begin());
    }
    next.offset = arena.take(padded(next));
    alive.emplace(next.last, &next);
  }
  plan.arena_bytes = arena.size();
  return plan;
}

}  // namespace dither
