// wgmma: a product that the four warps of a warpgroup share.
//
// Each warp works out its 16 rows of a wgmma at once. That is safe because the rules on hazards
// forbid changing the operands, or looking at the result, before the wait.
#include <fmt/format.h>

#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/machine/descriptor.h"

namespace gpusim {
namespace {

constexpr uint32_t kRows = 16;
constexpr uint32_t kMaxColumns = 256;

// The inputs that follow the accumulator and A's registers, if it has any.
enum Input { kDescriptorA, kDescriptorB, kAccumulates, kSign, kTransposesA, kTransposesB, kInputs };

template <class Cell = uint32_t>
Cell uniform_input(const Actor& actor, Input which) {
  const auto& row =
      actor.warp.row<Cell>(std::span(actor.instruction.operands).last(kInputs)[which]);
  if (std::ranges::count(row, row[0]) != kLanes) {
    actor.fault("the lanes of a warp differ in a wgmma's descriptor or scale");
  }
  return row[0];
}

// Register j has rows 8 (j % 2) on and k from 8 (j / 2) on, spread over the lanes as for mma.sync.
void read_fragments(Warp& warp, const uint32_t* registers, uint16_t* elements) {
  for (uint32_t j = 0; j < 4; ++j) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      const uint32_t row = j % 2 * 8 + lane / 4;
      const uint32_t k = j / 2 * 8 + lane % 4 * 2;
      elements[k * kRows + row] = warp.row(registers[j])[lane];
      elements[(k + 1) * kRows + row] = warp.row(registers[j])[lane] >> 16;
    }
  }
}

// Adds an 8 x 8 tile of the product to the two registers that hold its even and odd columns.
void add_tile(const float* a, const float* b, size_t columns, bool accumulates,
              Lanes<uint32_t>& even, Lanes<uint32_t>& odd) {
  using Row = float __attribute__((vector_size(8 * sizeof(float))));
  Row sums[8] = {};
  for (size_t k = 0; k < kWgmmaDepth; ++k) {
    Row b_row;
    std::memcpy(&b_row, b + k * columns, sizeof b_row);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) sums[i] += a[k * kRows + i] * b_row;
  }
  const auto* product = reinterpret_cast<const float*>(sums);
  const uint32_t kept = accumulates ? ~0U : 0;
#pragma omp simd
  for (size_t lane = 0; lane < kLanes; ++lane) {
    even[lane] = to_cell(from_cell<float>(even[lane] & kept) + product[2 * lane]);
    odd[lane] = to_cell(from_cell<float>(odd[lane] & kept) + product[2 * lane + 1]);
  }
}

template <class Format>
void multiply(Warp& warp, const Instruction& instruction, Mask lanes) {
  warpgroup_of(warp, instruction, lanes);
  const Actor actor{warp, instruction, 0};
  Cluster& cluster = warp.cluster();
  WgmmaQueue& queue = warp.wgmma;
  if (queue.issued++ == 0) queue.agent = cluster.next_agent++;
  cluster.uses_async_proxy = true;
  const Use read =
      Use(warp, instruction, 0, false, Engine::kWgmma).until(queue.agent, queue.open_group());
  const uint32_t* d = instruction.operands.data();
  const size_t registers = instruction.outputs;
  const uint32_t columns = 2 * registers;

  std::array<uint16_t, kWgmmaDepth * kMaxColumns> elements;
  const auto read_shared = [&](Input descriptor, Input transposes, uint32_t first, uint32_t rows) {
    read_matrix(actor,
                {uniform_input<uint64_t>(actor, descriptor), uniform_input(actor, transposes) != 0,
                 first, rows},
                read, elements.data());
  };
  if (instruction.immediate > 0) {
    read_fragments(warp, d + 2 * registers, elements.data());
  } else {
    read_shared(kDescriptorA, kTransposesA, warp.index_in_block() % kWarpgroupWarps * kRows, kRows);
  }
  const auto sign = static_cast<float>(from_cell<int32_t>(uniform_input(actor, kSign)));
  std::array<float, kWgmmaDepth * kRows> a;
  for (size_t i = 0; i < a.size(); ++i) a[i] = sign * Format::widen(elements[i]);
  read_shared(kDescriptorB, kTransposesB, 0, columns);
  std::array<float, kWgmmaDepth * kMaxColumns> b;
#pragma omp simd
  for (uint32_t i = 0; i < kWgmmaDepth * columns; ++i) b[i] = Format::widen(elements[i]);

  // The tiles go down, and then across.
  const bool accumulates = uniform_input(actor, kAccumulates) != 0;
  for (size_t tile = 0; tile < registers / 2; ++tile) {
    add_tile(&a[tile % 2 * 8], &b[tile / 2 * 8], columns, accumulates, warp.row(d[2 * tile]),
             warp.row(d[2 * tile + 1]));
  }
  cluster.counts.wgmma_flops += uint64_t{2} * kRows * columns * kWgmmaDepth;
}

void fence(Warp& warp, const Instruction& instruction, Mask lanes) {
  warpgroup_of(warp, instruction, lanes);
  ++warp.wgmma.fences;
}

void commit(Warp& warp, const Instruction& instruction, Mask lanes) {
  warpgroup_of(warp, instruction, lanes);
  warp.wgmma.commits.push_back({warp.knowledge.tick(), warp.wgmma.issued});
  warp.cluster().progressed = true;
}

// A group ends for all four warps at once: CUTLASS lets one thread free a buffer for all. The loads
// that fed their registers are then over too. Their stores may not be.
void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  WgmmaQueue& own = warp.wgmma;
  own.fences_before_wait = own.fences;
  if (own.commits.size() <= own.retired + instruction.immediate) return;
  const uint32_t over = own.commits.size() - instruction.immediate;
  Clock clock;
  for (const Warp& member : warpgroup_of(warp, instruction, lanes)) {
    if (member.wgmma.commits.size() < over) {
      warp.pause = Pause::kRetry;
      return;
    }
    const auto [time, issued] = member.wgmma.commits[over - 1];
    if (issued != own.commits[over - 1].issued) {
      fault(warp, instruction, 0, "the warps of a warpgroup have not issued the same wgmmas");
    }
    if (issued > 0) clock.raise(member.wgmma.agent, over);
    clock.raise_lanes(member.knowledge.reader(), kAllLanes, time);
  }
  warp.knowledge.acquire(kAllLanes, clock);
  own.retired = over;
}

void decode_multiply(Decoder& d) {
  uint32_t columns = 8;
  while (!d.take(fmt::format("m64n{}k16", columns))) {
    columns += 8;
    if (columns > kMaxColumns) d.reject("unsupported shape");
  }
  d.expect("f32");
  const std::string_view format = d.take_one({"bf16", "f16"});
  d.expect(format);
  const std::vector<Register> accumulator = d.destination_list(columns / 2);
  std::vector<Register> inputs = accumulator;
  const uint32_t fragments = d.peek().kind == Operand::kList ? 4 : 0;
  if (fragments > 0) d.add_source_list(inputs, fragments);
  inputs.push_back(fragments > 0 ? d.constant(0, Width::kDoubleWord) : d.source<uint64_t>());
  inputs.push_back(d.source<uint64_t>());
  inputs.push_back(d.source<bool>());
  const uint32_t sign_of_a = d.next_constant();
  inputs.push_back(d.constant(sign_of_a * uint64_t{d.next_constant()}));
  inputs.push_back(d.constant(fragments > 0 ? 0 : d.next_constant()));
  inputs.push_back(d.constant(d.next_constant()));
  Instruction& instruction =
      d.emit(format == "bf16" ? multiply<Bf16> : multiply<F16>, accumulator, inputs);
  instruction.flow = Flow::kWholeWarp;
  instruction.immediate = fragments;
}

void decode_wgmma(Decoder& d) {
  d.require_hopper();
  d.expect_all({"sync", "aligned"});
  const std::string_view name = d.take_one({"mma_async", "fence", "commit_group", "wait_group"});
  if (name == "mma_async") return decode_multiply(d);
  Instruction& instruction = d.emit(name == "fence"          ? fence
                                    : name == "commit_group" ? commit
                                                             : wait,
                                    {}, {});
  instruction.flow = Flow::kWholeWarp;
  if (name == "wait_group") instruction.immediate = d.next_constant();
}

}  // namespace

void add_wgmma(Rules& rules) { rules.any_type["wgmma"] = decode_wgmma; }

}  // namespace gpusim
