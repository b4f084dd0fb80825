// Runs a command as one rank of a job, or starts the job's ranks.
#pragma once

#include "tools/cli/flags.h"

namespace dither {

struct JobSettings {
  Index gpus = 0;  // 0 leaves it to the launcher, if there is one
  Index timeout = 600;

  Flags flags();
};

// Each as "--name value".
std::vector<std::string> facts_of(const Flags& flags);

// Ranks whose `facts` differ are refused. Returns the exit status.
int run_job(const JobSettings& settings, const std::vector<std::string>& facts,
            const std::function<int()>& work);

}  // namespace dither
