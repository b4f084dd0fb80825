#include "engine/queues.h"

#include <random>

#include "engine/launches.h"
#include "engine/sharing.h"
#include "test/support/catch.h"
#include "tools/training/training_step.h"

namespace dither::test {
namespace {

TEST_CASE("of two launches that conflict, the later waits, and no other does", "[host]") {
  std::mt19937 random(GENERATE(range(0, 20)));
  const Tensor values = Tensor::persistent(DType::f32, {1, 1, 400});
  const auto any_part = [&] { return values.columns(static_cast<Index>(random() % 390), 10); };
  Program program(Backend::cuda);
  for (int i = 0; i < 60; ++i) {
    const Tensor source = any_part();
    random() % 2 == 0 ? copy(program, source, any_part())
                      : sum_over_ranks(program, source, any_part());
  }
  const std::vector<Launch>& launches = program.launches();
  const auto conflict = [&](std::size_t a, std::size_t b) {
    const auto near = [&](int x, int y) {
      return std::abs(launches[a].accesses[x].tensor.offset() -
                      launches[b].accesses[y].tensor.offset()) < 10;
    };
    return launches[a].queue != launches[b].queue && (near(0, 1) || near(1, 0) || near(1, 1));
  };

  const auto waits = cross_queue_waits(program);
  std::map<Queue, std::optional<std::size_t>> awaited;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    std::optional<std::size_t>& latest = awaited[launches[i].queue];
    if (waits[i]) REQUIRE((conflict(i, *waits[i]) && waits[i] > latest));
    latest = std::max(latest, waits[i]);
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (conflict(i, earlier)) REQUIRE(earlier <= latest);
    }
  }
}

TEST_CASE("collectives overlap the passes, once a step, in one order on all ranks", "[host]") {
  const StepSettings settings{.model = {.heads = 1, .layers = 3, .image_size = 32},
                              .batch_size = GENERATE(2, 11)};
  std::vector<std::vector<std::pair<std::string, Index>>> orders;
  for (int rank = 0; rank < 4; ++rank) {
    const TrainingStep step(settings, Backend::cuda, {rank, 4, true});
    const Program program = step.trace(2);
    const auto waits = cross_queue_waits(program);
    std::string story;
    orders.emplace_back();
    for (std::size_t i = 0; i < waits.size(); ++i) {
      const Launch& launch = program.launches()[i];
      if (launch.queue == Queue::network)
        orders.back().emplace_back(launch.name, launch.accesses[0].tensor.offset());
      if (launch.name == std::string("attention")) story += 'F';
      if (launch.name == std::string("attention_backward")) story += 'B';
      if (launch.name == std::string("reduce")) story += 'r';
      if (waits[i] && launch.section == std::string("forward")) story += 'w';
    }
    // Rank 3 owns no weights, so it waits for each bucket as it comes to it.
    if (rank == 3) CHECK(story == (settings.batch_size == 2 ? "rrrrr" : "wwFwFwFwrBrBrBrr"));
    if (rank == 0 && settings.batch_size == 11) CHECK(story == "FwFwFwBBBFFFrBrBrBrr");
    CHECK(orders.back() == orders.front());
  }
}

}  // namespace
}  // namespace dither::test
