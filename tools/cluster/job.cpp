#include "tools/cluster/job.h"

#include "kernels/core/error.h"
#include "tools/cluster/spawn.h"
#include "tools/cluster/team.h"

namespace dither {

Flags JobSettings::flags() {
  return {
      integer_flag(
          "gpus", gpus, 1, kMaxRanks,
          "Start a process on each of this many GPUs; not needed under torchrun, srun or mpirun"),
      integer_flag("rank-timeout", timeout, 2, 1'000'000,
                   "Seconds to wait for a rank that is late or stuck")};
}

std::vector<std::string> facts_of(const Flags& flags) {
  std::vector<std::string> facts;
  for (const Flag& flag : flags)
    facts.push_back(
        fmt::format("--{} {}", flag.name, flag.get().empty() ? "left out" : flag.get()));
  return facts;
}

int run_job(const JobSettings& settings, const std::vector<std::string>& facts,
            const std::function<int()>& work) {
  const auto run_rank = [&](const JobPlace& place) {
    try {
      team().join(place, Seconds(settings.timeout));
      team().require_same(facts);
      const int status = work();
      team().leave();
      return status;
    } catch (const std::exception& error) {
      team().abandon(error.what());
      throw;
    }
  };

  JobPlace place = place_from_environment();
  if (place.ranks.count == 1 && settings.gpus > 1)
    return spawn_ranks(static_cast<int>(settings.gpus), run_rank);
  require(settings.gpus == 0 || settings.gpus == place.ranks.count,
          "--gpus is {}, but the launcher has started {} processes; have it start one for each "
          "GPU, and leave --gpus out",
          settings.gpus, place.ranks.count);
  place.ranks.networked |= settings.gpus == 1;
  return run_rank(place);
}

}  // namespace dither
