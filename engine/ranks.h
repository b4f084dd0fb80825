// One of several processes, each with a GPU, that train one model together.
#pragma once

#include "kernels/core/portable.h"

namespace dither {

struct Share {
  Index first = 0;
  Index count = 0;
};

struct Ranks {
  int rank = 0;
  int count = 1;
  bool networked = false;  // whether steps go through NCCL, which even a single rank's can

  // Of things in a row. Shares differ by one at most, and none is larger than rank 0's.
  Share share_of(Index total, int whose) const {
    const Index first = ceil_div(total * whose, count);
    return {first, ceil_div(total * (whose + 1), count) - first};
  }
  Share share_of(Index total) const { return share_of(total, rank); }
  int owner_of(Index item, Index total) const { return static_cast<int>(item * count / total); }
};

}  // namespace dither
