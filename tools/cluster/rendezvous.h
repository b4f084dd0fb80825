// How the ranks of a job find each other: each of the others connects to rank 0, three times.
#pragma once

#include "tools/cluster/place.h"

namespace dither {

// Sockets are by the rank at the other end. Rank 0 has all but its own; the others have only rank
// 0's.
struct Links {
  std::vector<Socket> data;
  std::vector<Socket> side;        // for checkpoints, which travel while training goes on
  std::vector<Socket> watch;       // stays free for bad news, however much data is under way
  std::vector<std::string> hosts;  // of all ranks
};

// Returns when all have come. Throws, naming those that have not, after `patience`.
Links meet(const JobPlace& place, Seconds patience);

// Text that nobody can guess.
std::string random_token();

}  // namespace dither
