// An mbarrier's life. Its state is kept in a table beside shared memory, by its place there.
#pragma once

#include "test/gpusim/machine/access.h"

namespace gpusim {

size_t mbarrier_place(const Actor& actor, Space space, uint64_t address);

void create_mbarrier(const Actor& actor, size_t place, uint32_t count);
void destroy_mbarrier(const Actor& actor, size_t place);

// Faults unless its initialisation is ordered before the actor.
Mbarrier& mbarrier_at(const Actor& actor, size_t place);

// Adds to the bytes that the phase waits for, and takes from its arrivals. Either may end it.
void advance(const Actor& actor, Mbarrier& barrier, int32_t bytes, int32_t arrivals);

// Nothing may be on its way to the mbarriers of a block that exits.
void check_mbarriers_at_exit(const Block& block);

std::string describe_mbarriers(const Cluster& cluster);

}  // namespace gpusim
