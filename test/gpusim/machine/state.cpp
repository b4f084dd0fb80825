#include "test/gpusim/machine/state.h"

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

template <class Cell>
void blend_cells(Lanes<Cell>& into, const Lanes<Cell>& values, Mask lanes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const Cell chosen = -Cell{(lanes & kLaneBit[lane]) != 0};
    into[lane] = (values[lane] & chosen) | (into[lane] & ~chosen);
  }
}

void fill_constants(Warp& warp, const Program& program) {
  for (const Constant& constant : program.constants) {
    if (constant.slot.width == Width::kDoubleWord) {
      warp.row<uint64_t>(constant.slot.offset).fill(constant.value);
    } else {
      warp.row(constant.slot.offset).fill(static_cast<uint32_t>(constant.value));
    }
  }
}

}  // namespace

void blend(Lanes<uint32_t>& into, const Lanes<uint32_t>& values, Mask lanes) {
  blend_cells(into, values, lanes);
}

void blend(Lanes<uint64_t>& into, const Lanes<uint64_t>& values, Mask lanes) {
  blend_cells(into, values, lanes);
}

Block::Block(const Launch& of) : launch(of) {
  const Program& program = *launch.program;
  const Kernel& kernel = program.kernel;

  shared.resize(kernel.dynamic_shared_begin + launch.dynamic_shared_bytes);
  const auto add_shared = [&](uint64_t begin, uint64_t size) {
    if (size > 0) shared_regions.push_back({begin, size, shared.data() + begin});
  };
  for (const Extent& variable : kernel.static_shared) add_shared(variable.begin, variable.size);
  add_shared(kernel.dynamic_shared_begin, launch.dynamic_shared_bytes);

  const auto [x, y, z] = launch.block;
  const uint32_t threads = x * y * z;
  warps.resize((threads + kLanes - 1) / kLanes);
  for (uint32_t thread = 0; thread < threads; ++thread) {
    Warp& warp = warps[thread / kLanes];
    const uint32_t lane = thread % kLanes;
    warp.launched |= kLaneBit[lane];
    warp.thread_index[0][lane] = thread % x;
    warp.thread_index[1][lane] = thread / x % y;
    warp.thread_index[2][lane] = thread / x / y;
  }
  for (Warp& warp : warps) {
    warp.block = this;
    warp.registers.resize(program.register_bytes / sizeof(Warp::CacheLine));
    warp.local.resize(kLanes * kernel.local_bytes);
    fill_constants(warp, program);
  }
}

void Block::reset(const Dim& new_index) {
  index = new_index;
  for (const Region& region : shared_regions) poison(region.host, region.size);
  for (Warp& warp : warps) {
    warp.live = warp.launched;
    warp.paths.assign(1, {0, warp.launched});
    warp.copies.clear();
    if (!warp.local.empty()) poison(warp.local.data(), warp.local.size());
    for (const Slot& slot : launch.program->read_before_written) {
      poison(&warp.row(slot.offset), row_bytes(slot.width));
    }
  }
}

void fault(const Warp& warp, const Instruction& instruction, int lane, std::string_view cause) {
  const Kernel& kernel = warp.block->launch.program->kernel;
  const Dim& block = warp.block->index;
  const auto& thread = warp.thread_index;
  fail(fmt::format("{}\n{}\n  block        ({}, {}, {})\n  thread       ({}, {}, {})", cause,
                   kernel.describe(kernel.statements[instruction.statement]), block[0], block[1],
                   block[2], thread[0][lane], thread[1][lane], thread[2][lane]));
}

}  // namespace gpusim
