#include "tools/sweep/process.h"

#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "engine/environment.h"
#include "kernels/core/error.h"
#include "tools/cli/arguments.h"
#include "tools/cli/exit_code.h"
#include "tools/cli/signals.h"

namespace dither {
namespace {

std::vector<std::string> command_line(const SweepRun& run, bool on_gpus) {
  FlagValues flags = run.flags;
  flags["out"] = run.folder.root();
  // Left to itself, a run whose GPU is broken would crawl along on the CPU.
  const std::optional<Backend> demanded = demanded_backend(run.settings.run.device);
  if (!demanded) flags["device"] = on_gpus ? "cuda" : "auto";
  return with_flags({"dither", "train"}, flags);
}

std::vector<std::string> environment(const std::vector<std::string>& gpus, Index threads) {
  constexpr std::string_view kVisible = "CUDA_VISIBLE_DEVICES=";
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (gpus.empty() || !std::string_view(*entry).starts_with(kVisible)) all.emplace_back(*entry);
  }
  if (!gpus.empty()) all.push_back(fmt::format("{}{}", kVisible, fmt::join(gpus, ",")));
  if (variable("OMP_NUM_THREADS").empty())
    all.push_back(fmt::format("OMP_NUM_THREADS={}", threads));
  return all;
}

}  // namespace

std::optional<File> claim(const SweepRun& run) {
  fs::create_directories(run.folder.root());
  File output(run.output(), "ae");  // "e": other runs must not inherit the lock
  // On a file system without locks, `train` warns.
  if (output.try_lock() == File::Lock::busy) return {};
  return output;
}

TrainProcess::TrainProcess(const SweepRun& run, File output, const std::vector<std::string>& gpus,
                           Index threads)
    : output_(std::move(output)) {
  std::vector<std::string> words = command_line(run, !gpus.empty());
  std::vector<std::string> variables = environment(gpus, threads);
  const std::vector<char*> argv = pointers_to(words), envp = pointers_to(variables);
  const pid_t parent = getpid();
  process_ = fork();
  require(process_ >= 0, "cannot start {}: {}", run.name(), std::strerror(errno));
  if (process_ > 0) return;

  // If the sweep is killed, its runs save and end.
  std::signal(SIGTERM, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output_.descriptor(), stream);
  if (getppid() == parent) execve("/proc/self/exe", argv.data(), envp.data());
  std::_Exit(kFailure);
}

void TrainProcess::signal(int number) const { kill(process_, number); }

std::optional<Outcome> TrainProcess::outcome() {
  int how = 0;
  const pid_t ended = waitpid(process_, &how, WNOHANG);
  require(ended >= 0, "cannot wait for a run: {}", std::strerror(errno));
  if (ended == 0) return std::nullopt;
  const int status = WIFEXITED(how) ? WEXITSTATUS(how) : kSignalled + WTERMSIG(how);
  if (status == kSuccess) return Outcome::finished;
  if (status == kDiverged) return Outcome::diverged;
  if (std::ranges::count(stop_signals(), status - kSignalled) > 0) return Outcome::stopped;
  if (WIFSIGNALED(how)) {
    output_.write(
        fmt::format("ended by signal {} ({})\n", WTERMSIG(how), strsignal(WTERMSIG(how))));
    output_.flush();
  }
  return Outcome::failed;
}

}  // namespace dither
