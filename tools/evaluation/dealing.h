// Long work on many items, shared among the ranks.
#pragma once

#include <functional>
#include <vector>

#include "engine/ranks.h"
#include "kernels/core/error.h"

namespace dither {

// These two are thrown on all ranks together, so a run can go on or save after them.
struct Stopped : Error {
  explicit Stopped(int number) : Error("stopped by a signal"), signal(number) {}
  int signal;
};
struct NotFinite : Error {
  using Error::Error;
};

using Items = std::vector<std::string>;

// In each round, every rank makes the bytes of up to `batch` items. Rank 0 then takes each item, in
// order. `make` may throw NotFinite. A stop signal that has been noted ends it between rounds.
void deal_out(const std::string& what, Index count, Index batch,
              const std::function<Items(Share)>& make,
              const std::function<void(Index, const std::string&)>& take);

// The least batch that needs no more rounds than `most` does.
Index even_batch(Index count, Index most);

// Item `i` of `count` that are spread evenly over `total`.
constexpr Index spread(Index i, Index count, Index total) { return i * total / count; }

}  // namespace dither
