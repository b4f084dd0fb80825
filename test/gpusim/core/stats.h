// The file that --stats names. It is valid JSON after every row, and processes can share it.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpusim {

struct Counts {
  uint64_t instructions = 0;     // of PTX, one for each warp that carries it out
  uint64_t global_accesses = 0;  // by warps
  uint64_t requested_bytes = 0;  // of global memory, summed over warps' instructions
  uint64_t sector_bytes = 0;     // the same, in whole sectors
  uint64_t shared_passes = 0;
  uint64_t bank_conflicts = 0;
  uint64_t loop_bank_conflicts = 0;
  uint64_t mma_flops = 0;
  uint64_t wgmma_flops = 0;

  void operator+=(const Counts& more);
};

void create_stats_file();
void add_stats_row(std::string_view kernel, uint64_t read_bytes, uint64_t written_bytes,
                   const Counts& counts);

}  // namespace gpusim
