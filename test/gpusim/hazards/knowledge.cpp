#include "test/gpusim/hazards/knowledge.h"

namespace gpusim {

void Clock::raise(Agent agent, uint32_t time) {
  cover(agent + 1);
  times_[agent] = std::max(times_[agent], time);
}

void Clock::raise_lanes(Agent first, Mask lanes, uint32_t time) {
  cover(first + kLanes);
  uint32_t* times = &times_[first];
  for (int lane = 0; lane < kLanes; ++lane) {
    times[lane] = std::max(times[lane], (lanes & kLaneBit[lane]) != 0 ? time : 0);
  }
}

void Clock::raise_to_others(Agent first, Agent others, uint32_t count) {
  cover(std::max(first, others) + count);
  for (uint32_t i = 0; i < count; ++i) {
    times_[first + i] = std::max(times_[first + i], times_[others + i]);
  }
}

void Clock::join(const Clock& other) {
  cover(other.times_.size());
  std::transform(other.times_.begin(), other.times_.end(), times_.begin(), times_.begin(),
                 [](uint32_t a, uint32_t b) { return std::max(a, b); });
}

void Knowledge::reset(uint32_t first_thread, uint32_t threads) {
  first_thread_ = first_thread;
  threads_ = threads;
  now_ = 1;
  views_.resize(1);
  views_[0].lanes = kAllLanes;
  views_[0].clock.clear();
}

template <class Change>
void Knowledge::update(Mask lanes, const Change& change) {
  if (threads_ == 0) return;
  for (size_t i = 0, count = views_.size(); i < count; ++i) {
    if ((views_[i].lanes & lanes) == 0) continue;
    if (const Mask others = views_[i].lanes & ~lanes) views_.push_back({others, views_[i].clock});
    views_[i].lanes &= lanes;
    change(views_[i]);
  }
  for (size_t i = views_.size() - 1; i > 0; --i) {
    const auto view = views_.begin() + static_cast<std::ptrdiff_t>(i);
    const auto same = std::find_if(views_.begin(), view,
                                   [&](const View& other) { return other.clock == view->clock; });
    if (same == view) continue;
    same->lanes |= view->lanes;
    views_.erase(view);
  }
}

void Knowledge::release(Mask lanes, Clock& into) {
  if (threads_ == 0) return;
  for (const View& view : views_) {
    if (view.lanes & lanes) into.join(view.clock);
  }
  into.raise_lanes(reader(), lanes, now_);
  into.raise_lanes(writer(), lanes, now_);
  tick();
}

void Knowledge::acquire(Mask lanes, const Clock& from) {
  if (!from.empty()) update(lanes, [&](View& view) { view.clock.join(from); });
}

void Knowledge::learn(Mask lanes, Agent agent, uint32_t time) {
  update(lanes, [&](View& view) { view.clock.raise(agent, time); });
}

void Knowledge::fence_proxy(Mask lanes) {
  update(lanes, [&](View& view) {
    view.clock.raise_to_others(fenced(0), 0, threads_);
    view.clock.raise_lanes(fenced(writer()), view.lanes, now_);
  });
  tick();
}

}  // namespace gpusim
