#include "tools/tuning/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "kernels/core/error.h"
#include "tools/cli/arguments.h"
#include "tools/cli/clock.h"
#include "tools/cluster/team.h"
#include "tools/tuning/worker.h"

namespace dither {
namespace {

// This program once more, as a worker, with its stdout in a pipe.
class Child {
 public:
  explicit Child(const Figures& order) {
    std::array<int, 2> ends{};
    require(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe: {}", std::strerror(errno));
    output_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    Arguments words = with_flags({"dither", "check"}, {{kWorkerFlag, order.dump()}});
    const int error = posix_spawn(&process_, "/proc/self/exe", &actions, nullptr,
                                  pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    require(error == 0, "cannot start a process for the kernels' trials: {}", std::strerror(error));
  }
  Child(const Child&) = delete;
  ~Child() {
    stop();
    close(output_);
  }

  // Nothing once it has ended, or has been silent for `limit`.
  std::optional<std::string> next_line(std::chrono::seconds limit) {
    const Clock::time_point deadline = Clock::now() + limit;
    std::size_t end = 0;
    while ((end = unread_.find('\n')) == std::string::npos) {
      team().note_activity();
      pollfd waiting{output_, POLLIN};
      if (poll(&waiting, 1, /*timeout=*/200) <= 0) {
        timed_out_ = Clock::now() > deadline;
        if (timed_out_) return std::nullopt;
        continue;
      }
      std::array<char, 4096> bytes;
      const ssize_t count = read(output_, bytes.data(), bytes.size());
      if (count <= 0) return std::nullopt;
      unread_.append(bytes.data(), count);
    }
    return std::exchange(unread_, unread_.substr(end + 1)).substr(0, end);
  }

  // Empty if it has ended well.
  std::string trouble(std::chrono::seconds limit) {
    if (timed_out_) return fmt::format("does not end in {} s", limit.count());
    const int how = reap();
    if (WIFSIGNALED(how)) return fmt::format("crashes: {}", strsignal(WTERMSIG(how)));
    return WEXITSTATUS(how) == 0 ? "" : "ends in an error";
  }

 private:
  int reap() {
    int how = 0;
    waitpid(std::exchange(process_, 0), &how, 0);
    return how;
  }
  void stop() {
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    reap();
  }

  pid_t process_ = 0;
  int output_ = -1;
  std::string unread_;
  bool timed_out_ = false;
};

}  // namespace

TrialOutcome try_in_children(const TuningJob& job, std::chrono::seconds limit) {
  TrialOutcome trials;
  while (true) {
    Child child({{"job", job.to_json()}, {"verdicts", trials.verdicts}});
    Verdict last{.outcome = kPreparing};
    while (const std::optional<std::string> line = child.next_line(limit)) {
      // A library may log to stdout too.
      if (!line->starts_with("{\"choice\"")) continue;
      last = Figures::parse(*line);
      if (last.outcome != kTrying && last.outcome != kPreparing) trials.verdicts.push_back(last);
    }
    const std::string trouble = child.trouble(limit);
    if (last.outcome == kTrying) {
      trials.verdicts.push_back({last.choice, last.variant, trouble});
    } else if (last.outcome == kPreparing || last.right()) {
      if (!trouble.empty()) trials.obstacle = "their process " + trouble;
      return trials;
    }
  }
}

}  // namespace dither
