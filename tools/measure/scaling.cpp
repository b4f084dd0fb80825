#include "tools/measure/scaling.h"

#include <array>

#include "engine/planner.h"
#include "engine/queues.h"
#include "tools/measure/tally.h"
#include "tools/training/training_step.h"

namespace dither {
namespace {

// A ring is as fast as its slowest link, which across machines is all of one machine's adapters.
struct Network {
  const char* name;
  double gigabytes;  // a second, in each direction
  double hop_ms;
};
constexpr std::array kNetworks{
    Network{"NVLink 4, in one machine", 450, 0.002},
    Network{"PCIe 4, in one machine", 32, 0.005},
    Network{"8 x 400 Gb/s between machines", 400, 0.005},
    Network{"400 Gb/s between machines", 50, 0.005},
    Network{"100 Gb/s between machines", 12.5, 0.02},
    Network{"25 Gb/s between machines", 3.125, 0.02},
};

Index payload(const Launch& collective) { return collective.accesses.front().tensor.bytes(); }

// Plays the two queues, with each kernel at its floor and each collective at the network's full
// speed.
double step_floor_ms(const Program& program, const Roofline& card, const Network& network,
                     int gpus) {
  const std::vector<Launch>& launches = program.launches();
  const auto waits = cross_queue_waits(program);
  std::vector<double> ends(launches.size());
  double computing = 0;
  double sending = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Launch& launch = launches[i];
    if (i > 0 && launch.phase != launches[i - 1].phase)
      computing = sending = std::max(computing, sending);
    const bool collective = launch.queue == Queue::network;
    double& clock = collective ? sending : computing;
    if (waits[i]) clock = std::max(clock, ends[*waits[i]]);
    if (!collective) clock += card.floor_ms(launch);
    if (collective && gpus > 1)
      clock += static_cast<double>(payload(launch)) / network.gigabytes / 1e6 +
               (gpus - 1) * network.hop_ms;
    ends[i] = clock;
  }
  return std::max(computing, sending);
}

Figures describe_rank(const TrainingStep& step, const Program& program, const Roofline& card) {
  const Parameters& parameters = step.model.parameters();
  const Ranks& ranks = parameters.ranks();
  Total all, update;
  Index passed = 0;
  for (const Launch& launch : program.launches()) {
    all.add(launch, card);
    if (launch.phase == TrainingStep::kUpdate) update.add(launch, card);
    if (launch.queue == Queue::network && ranks.count > 1) passed += payload(launch);
  }
  const MemoryPlan plan = plan_memory(program);
  Index state = step.optimizer.averages() ? 2 * step.optimizer.averages().bytes() : 0;
  for (const Tensor& moment : step.optimizer.moments()) state += moment.bytes();
  return {{"rank", ranks.rank},
          {"images", step.images()},
          {"blocks", ranks.share_of(step.model.config().layers).count},
          {"flops", all.flops},
          {"bytes", all.bytes},
          {"update_flops", update.flops},
          {"update_floor_ms", update.floor_ms},
          {"memory_bytes", plan.bytes()},
          {"sharded_memory_bytes", state},
          {"network_bytes", passed}};
}

}  // namespace

Figures plan_ranks(const StepSettings& settings, int gpus, const Roofline& card) {
  Figures figures;
  std::array<double, kNetworks.size()> slowest{};
  for (int rank = 0; rank < gpus; ++rank) {
    const TrainingStep step(settings, Backend::cuda, {rank, gpus, true});
    const Program program = step.trace(step.micro_batch_as_given());
    figures["ranks"].push_back(describe_rank(step, program, card));
    for (std::size_t i = 0; i < kNetworks.size(); ++i)
      slowest[i] = std::max(slowest[i], step_floor_ms(program, card, kNetworks[i], gpus));
  }

  const TrainingStep alone(settings, Backend::cuda);
  const double alone_ms =
      step_floor_ms(alone.trace(alone.micro_batch_as_given()), card, kNetworks[0], 1);
  for (std::size_t i = 0; i < kNetworks.size(); ++i) {
    figures["estimated_scaling"].push_back(
        {{"network", kNetworks[i].name},
         {"gb_per_second", kNetworks[i].gigabytes},
         {"estimated_step_floor_ms", slowest[i]},
         {"estimated_linear_share", alone_ms / gpus / slowest[i]}});
  }
  return figures;
}

}  // namespace dither
