#include "tools/cluster/spawn.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>

#include "kernels/core/error.h"
#include "tools/cluster/rendezvous.h"
#include "tools/commands/command.h"

namespace dither {
namespace {

// For the others to say why they stop, once one rank has failed.
constexpr unsigned kGraceSeconds = 5;

class Children {
 public:
  void add(pid_t process, int rank) { ranks_[process] = rank; }

  int supervise(const sigset_t& signals) {
    bool interrupted = false;
    while (!ranks_.empty()) {
      const int signal = sigwaitinfo(&signals, nullptr);
      if (signal == SIGCHLD) reap();
      if (signal == SIGALRM) tell_all(SIGKILL);
      if (signal == SIGUSR1) tell_all(SIGUSR1);
      // Ctrl-C has reached the ranks too, and a second SIGINT would end them unsaved.
      if (signal == SIGINT || signal == SIGTERM) tell_all(SIGTERM);
      interrupted |= signal == SIGINT;
    }
    return interrupted && status_ == kSignalled + SIGTERM ? kSignalled + SIGINT : status_;
  }

 private:
  void tell_all(int signal) const {
    for (const auto& [process, rank] : ranks_) kill(process, signal);
  }

  void reap() {
    int how = 0;
    for (pid_t process = 0; (process = waitpid(-1, &how, WNOHANG)) > 0;) {
      const int status = WIFEXITED(how) ? WEXITSTATUS(how) : kFailure;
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
  for (const int signal : {SIGCHLD, SIGALRM, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, signal);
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
