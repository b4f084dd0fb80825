#pragma once

#include <memory>

#include "tools/cli/exit_code.h"
#include "tools/cli/flags.h"

namespace dither {

class Command {
 public:
  struct Description {
    std::string name;  // one word, or "bench" and a word
    std::string summary, example;
    std::string operand;       // the flag that is given without its name, if any
    bool distributed = false;  // whether several ranks can run it together
  };

  virtual ~Command() = default;
  virtual Description describe() const = 0;
  virtual Flags flags() = 0;
  // The flags have been set from `given`, which tells what the user chose from what is a default.
  virtual int run(const FlagValues& given) = 0;
};

std::unique_ptr<Command> train_command();
std::unique_ptr<Command> sample_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> fid_command();
std::unique_ptr<Command> sweep_command();
std::unique_ptr<Command> report_command();
std::unique_ptr<Command> prepare_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> replay_command();
std::unique_ptr<Command> plan_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> ladder_command();
std::unique_ptr<Command> bench_step_command();
std::unique_ptr<Command> bench_optimizer_command();
std::unique_ptr<Command> bench_kernels_command();
std::unique_ptr<Command> bench_data_command();
std::unique_ptr<Command> bench_sample_command();

// In the order of --help.
std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace dither
