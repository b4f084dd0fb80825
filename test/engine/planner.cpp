#include "engine/planner.h"

#include <algorithm>
#include <random>

#include "engine/executor.h"
#include "engine/launches.h"
#include "test/support/rig.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

Tensor row_of(Index count) { return Tensor::temporary(DType::f32, {1, 1, count}); }

TEST_CASE("temporaries that are alive together never overlap", "[host]") {
  std::mt19937 random(GENERATE(range(0, 20)));
  Program program(Backend::cpu);
  std::vector<Tensor> tensors{row_of(8)};
  copy(program, {}, tensors[0]);
  for (int i = 0; i < 150; ++i) {
    const Tensor source = tensors[tensors.size() - 1 - random() % std::min(tensors.size(), 20UL)];
    tensors.push_back(row_of(8 + static_cast<Index>(random() % 3000)));
    copy(program, source.columns(0, 8), tensors.back().columns(0, 8));
  }

  const MemoryPlan plan = plan_memory(program);
  REQUIRE(plan.temporaries.size() == tensors.size());
  const auto placement = [&](const Tensor& tensor) {
    return *std::find_if(plan.temporaries.begin(), plan.temporaries.end(),
                         [&](const Placement& p) { return p.buffer == tensor.buffer().get(); });
  };
  // Plays the program: each byte remembers its last writer.
  std::vector<const Buffer*> owners(plan.arena_bytes);
  for (const Launch& launch : program.launches()) {
    // Writes come first, so that a launch that overwrites its own input is caught too.
    for (const bool writing : {true, false}) {
      for (const Access& access : launch.accesses) {
        const Placement place = placement(access.tensor);
        const Index bytes = place.buffer->bytes;
        REQUIRE(place.offset % kAlignment == 0);
        REQUIRE(place.offset + bytes <= plan.arena_bytes);
        const auto first = owners.begin() + place.offset;
        if (writing && access.writes) std::fill_n(first, bytes, place.buffer);
        if (!writing) REQUIRE(std::count(first, first + bytes, place.buffer) == bytes);
      }
    }
  }
}

TEST_CASE("a chain needs room for two of its links", "[host]") {
  Program program(Backend::cpu);
  Tensor link;
  for (int i = 0; i < 10; ++i) {
    const Tensor next = row_of(1024);
    copy(program, link, next);
    link = next;
  }
  CHECK(plan_memory(program).arena_bytes == 2 * link.bytes());
  CHECK(program.launches().back().bytes() == 2 * link.bytes());
}

TEST_CASE("mistakes in a program are named", "[host]") {
  Program program(Backend::cpu);
  CHECK(error_of([&] { copy(program, row_of(8), row_of(16)); }) ==
        "copy: a term should be [1, 1, 16], but is [1, 1, 8]");
  copy(program, row_of(8), row_of(8));
  CHECK(error_of([&] { plan_memory(program); }) ==
        "launch 0 (copy) reads a temporary that nothing has written");
}

TEST_CASE("what cannot fit is refused before anything is allocated", "[engine]") {
  Program program(device().backend());
  const Tensor small = Tensor::persistent(DType::f32, {1, 1, 8});
  copy(program, {}, small);
  copy(program, {}, row_of(Index{1} << 46));
  CHECK(error_of([&] { Executor(device(), program); }).starts_with("262144.00 GiB of memory"));
  CHECK(small.data() == nullptr);
}

}  // namespace
}  // namespace dither::test
