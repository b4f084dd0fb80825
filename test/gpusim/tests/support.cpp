#include "test/gpusim/tests/support.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

namespace gpusim::test {

std::string stderr_of(const std::function<void()>& call) {
  std::FILE* file = std::tmpfile();
  REQUIRE(file != nullptr);
  const int original = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  call();
  dup2(original, STDERR_FILENO);
  close(original);

  std::string text;
  std::rewind(file);
  for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) text += static_cast<char>(c);
  std::fclose(file);
  return text;
}

std::map<std::string, double> last_stats_row() {
  REQUIRE_OK(cudaDeviceSynchronize());
  const char* path = std::getenv("GPUSIM_STATS");
  REQUIRE(path != nullptr);
  nlohmann::json row = nlohmann::json::parse(std::ifstream(path)).at("launches").back();
  REQUIRE(row.erase("kernel") == 1);
  return row;
}

// OpenMP's threads do not survive a fork, so a planted launch has one block or cluster, which needs
// none.
void require_fault(const std::vector<std::string>& phrases, const std::function<void()>& planted) {
  int status = 0;
  const std::string output = stderr_of([&] {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit no_core_file{};
      setrlimit(RLIMIT_CORE, &no_core_file);
      std::signal(SIGSEGV, SIG_DFL);
      planted();
      cudaDeviceSynchronize();
      std::_Exit(EXIT_SUCCESS);
    }
    waitpid(child, &status, 0);
  });
  INFO(output);
  REQUIRE(status != 0);
  for (const std::string& phrase : phrases) {
    INFO(phrase);
    REQUIRE(output.find(phrase) != std::string::npos);
  }
}

}  // namespace gpusim::test
