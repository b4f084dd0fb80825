#include "tools/cli/signals.h"

#include <atomic>
#include <csignal>

namespace dither {
namespace {

std::atomic<int> noted = 0;

void handle(const std::vector<int>& signals, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int signal : signals) sigaction(signal, &action, nullptr);
}

}  // namespace

std::vector<int> stop_signals() {
  std::vector<int> signals{SIGINT, SIGTERM, SIGUSR1};
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) signals.push_back(SIGHUP);
  return signals;
}

void catch_stop_signals() {
  handle(stop_signals(), [](int signal) { noted = signal; });
}

int stop_signal() { return noted; }

void release_stop_signals() { handle(stop_signals(), SIG_DFL); }

void survive_failed_writes() { handle({SIGPIPE, SIGXFSZ}, SIG_IGN); }

}  // namespace dither
