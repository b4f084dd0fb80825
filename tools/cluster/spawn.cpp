#include "tools/cluster/spawn.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>

#include "kernels/core/error.h"
#include "tools/cli/exit_code.h"
#include "tools/cli/signals.h"
#include "tools/cluster/rendezvous.h"

namespace dither {
namespace {

// For the others to say why they stop, once one rank has failed.
constexpr unsigned kGraceSeconds = 5;

bool asks_to_stop(int signal) { return std::ranges::count(stop_signals(), signal) > 0; }

// Outside the training loop a stop signal ends a rank outright, and a job script should see it.
int status_of(int how) {
  if (WIFEXITED(how)) return WEXITSTATUS(how);
  return asks_to_stop(WTERMSIG(how)) ? kSignalled + WTERMSIG(how) : kFailure;
}

class Children {
 public:
  void add(pid_t process, int rank) { ranks_[process] = rank; }

  int supervise(const sigset_t& signals) {
    while (!ranks_.empty()) {
      const int signal = sigwaitinfo(&signals, nullptr);
      if (signal == SIGCHLD) reap();
      if (signal == SIGALRM) tell_all(SIGKILL);
      if (asks_to_stop(signal)) tell_all(signal);
    }
    return status_;
  }

 private:
  void tell_all(int signal) const {
    for (const auto& [process, rank] : ranks_) kill(process, signal);
  }

  void reap() {
    int how = 0;
    for (pid_t process = 0; (process = waitpid(-1, &how, WNOHANG)) > 0;) {
      const int status = status_of(how);
      if (status != kSuccess && status_ == kSuccess) {
        if (WIFSIGNALED(how))
          fmt::print(stderr, "dither: rank {} ended by signal {} ({})\n", ranks_[process],
                     WTERMSIG(how), strsignal(WTERMSIG(how)));
        status_ = status;
        alarm(kGraceSeconds);
      }
      ranks_.erase(process);
    }
  }

  std::map<pid_t, int> ranks_;
  int status_ = kSuccess;
};

}  // namespace

int spawn_ranks(int count, const std::function<int(const JobPlace&)>& run_rank) {
  JobPlace place{.job = random_token(), .listener = Socket::listen(0, /*this_machine_only=*/true)};
  place.port = place.listener.port();

  sigset_t signals, usual;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGALRM}) sigaddset(&signals, signal);
  for (const int signal : stop_signals()) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &usual);
  const pid_t parent = getpid();
  Children children;
  for (int rank = 0; rank < count; ++rank) {
    const pid_t process = fork();
    require(process >= 0, "cannot start rank {}: {}", rank, std::strerror(errno));
    if (process == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) std::_Exit(kFailure);
      sigprocmask(SIG_SETMASK, &usual, nullptr);
      place.ranks = {rank, count, true};
      return run_rank(place);
    }
    place.listener = {};  // it is rank 0's
    children.add(process, rank);
  }
  return children.supervise(signals);
}

}  // namespace dither
