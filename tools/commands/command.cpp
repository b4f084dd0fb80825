#include "tools/commands/command.h"

namespace dither {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {train_command, sample_command, eval_command, fid_command, sweep_command, report_command,
        prepare_command, inspect_command, replay_command, plan_command, check_command,
        ladder_command, bench_step_command, bench_optimizer_command, bench_kernels_command,
        bench_data_command, bench_sample_command}) {
    commands.push_back(make());
  }
  return commands;
}

}  // namespace dither
