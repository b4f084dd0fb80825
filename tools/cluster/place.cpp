#include "tools/cluster/place.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "data/text.h"
#include "engine/environment.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

int number(const char* name, int least, int most) {
  const std::string text = variable(name);
  const double value = parse_number(text);
  require(value >= least && value <= most && value == std::floor(value),
          "the variable {} should be from {} to {}, not '{}'", name, least, most, text);
  return static_cast<int>(value);
}

// The names of its variables.
struct Launcher {
  const char *rank, *count, *count_here, *machines;
};

// Innermost first: torchrun and mpirun are often started by srun. A batch script has SLURM_NTASKS
// too, but it is no step of that many tasks.
constexpr std::array kLaunchers{
    Launcher{"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", ""},
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", ""},
    Launcher{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_NODES"},
    Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", "SLURM_STEP_NUM_NODES"},
};

// torchrun's own store has MASTER_PORT, and the next job on the machine often has the port after.
int port_beside(int master_port) { return master_port + (master_port < 64'000 ? 1013 : -1013); }

}  // namespace

JobPlace place_from_environment() {
  for (const Launcher& launcher : kLaunchers) {
    if (variable(launcher.rank).empty() || variable(launcher.count).empty()) continue;
    const int count = number(launcher.count, 1, kMaxRanks);
    JobPlace place{.ranks = {number(launcher.rank, 0, count - 1), count, count > 1},
                   .one_machine = variable(launcher.count_here) == variable(launcher.count) ||
                                  variable(launcher.machines) == "1",
                   .own_gpu_only = true};
    if (&launcher == kLaunchers.data()) {
      place.job = variable("TORCHELASTIC_RUN_ID");
    } else {
      for (const char* name :
           {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "SLURM_STEP_ID"})
        place.job += variable(name) + '/';
    }
    if (count > 1 && !variable("MASTER_ADDR").empty()) {
      place.host = variable("MASTER_ADDR");
      place.port = variable("DITHER_PORT").empty() ? port_beside(number("MASTER_PORT", 1, 65535))
                                                   : number("DITHER_PORT", 1, 65535);
    }
    return place;
  }
  return {};
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace dither
