// gpusim: runs a command with the stand-ins first on its library path.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/core/stats.h"

namespace {

using gpusim::fail;
using gpusim::variable_for;

constexpr const char* kUsage = R"(Usage: gpusim [OPTION]... COMMAND...

Runs a CUDA program without a GPU, by interpreting its PTX and checking every memory access.

  --arch sm_80|sm_90     the GPU to pose as: its instructions and limits (default: sm_80)
  --gpus N               how many GPUs to report, each for a process of its own (default: 1)
  --multiprocessors N    how many to report (default: as many as that GPU has)
  --name-suffix TEXT     added to its name, for programs that act otherwise under gpusim
  --stats FILE           write each launch's bytes, FLOPs and bank conflicts there, as JSON
  --copies lazy|eager    asynchronous copies land as late as they can, or at once (default: lazy)
  --seed N               run warps in a random order, unless N is 0 (default: 0)
  --shared-base 1024|declared
                         the alignment of dynamic shared memory (default: 1024)
  --help                 print this text

Example:
  gpusim --arch sm_90 dither check --only attention --heads 1 --batch-size 1
)";

// Without them the real runtime would load, and a program might quietly fall back to the CPU.
std::filesystem::path find_stand_ins() {
  auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "gpusim-libs";
  for (const char* library :
       {"libcudart.so.13", "libcublasLt.so.13", "libnccl.so.2", "libcuda.so.1"}) {
    if (!std::filesystem::exists(folder / library)) {
      fail(fmt::format("{} is missing: build the target gpusim, and keep gpusim-libs beside it",
                       (folder / library).string()));
    }
  }
  return folder;
}

// Options end at the command, whose own are left alone. Returns the command.
char** apply_options(char** arguments) {
  for (const std::string_view name : gpusim::kOptions) unsetenv(variable_for(name).c_str());
  while (*arguments && **arguments == '-') {
    const std::string_view option = *arguments++;
    if (option == "--") break;
    if (option == "--help" || option == "-h") {
      fmt::print("{}", kUsage);
      std::exit(EXIT_SUCCESS);
    }
    const size_t equals = option.find('=');
    const std::string_view name = option.substr(0, equals);
    const bool joined = equals != std::string_view::npos;
    if (std::ranges::count(gpusim::kOptions, name) == 0 || (!joined && !*arguments)) {
      fail(fmt::format("unknown or incomplete option {}\n{}", option, kUsage));
    }
    std::string value(joined ? option.substr(equals + 1) : *arguments++);
    // The command may change its directory.
    if (name == "--stats" && !value.empty()) value = std::filesystem::absolute(value);
    setenv(variable_for(name).c_str(), value.c_str(), 1);
  }
  return arguments;
}

}  // namespace

int main(int, char** argv) {
  char** command = apply_options(argv + 1);
  // This also refuses bad values before the command starts.
  if (!gpusim::settings().stats_path.empty()) gpusim::create_stats_file();
  if (!*command) fail(fmt::format("no command was given\n{}", kUsage));

  std::string path = find_stand_ins();
  if (const char* rest = std::getenv("LD_LIBRARY_PATH"); rest && *rest) {
    path += fmt::format(":{}", rest);
  }
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);
  execvp(*command, command);

  const int error = errno;
  fmt::print(stderr, "gpusim: cannot run {}: {}\n", *command, std::strerror(error));
  return error == ENOENT ? 127 : 126;  // as shells do
}
