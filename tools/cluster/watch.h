// A thread that ends the process when the job cannot go on, and says which rank is the cause.
//
// It never asks the main thread, which may be deep in a collective that will not end. Ending the
// process also ends its work on the GPU, and files are written so that it cannot harm them.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "tools/cluster/socket.h"

namespace dither {

class Watch {
 public:
  // `links` are as in Links::watch.
  Watch(int rank, std::vector<Socket> links, std::vector<std::string> hosts, Seconds patience);

  // For the main thread. A standstill counts only from the second activity on: the first is to
  // compare settings, after which all may spend long on listing a data set.
  void note_activity() { ++activity_; }
  void set_waiting(bool for_other_ranks) { waiting_ = for_other_ranks; }
  // From now on, a rank may end.
  void expect_ends() { ends_expected_ = true; }
  // Tells the others, and ends the process.
  [[noreturn]] void fail(const std::string& why);

 private:
  struct Report {
    long activity = 0;
    bool waiting = false;
    Seconds silence{0};
  };

  void run(const std::stop_token& stop);
  void listen_to(std::size_t rank);
  void look_for_standstill(Seconds elapsed);
  void tell_all(const std::string& message);
  [[noreturn]] void end_job(const std::string& verdict);
  std::string name(std::size_t rank) const;

  int rank_;
  std::vector<Socket> links_;
  std::vector<std::string> hosts_;
  Seconds patience_;
  std::vector<Report> reports_;
  long total_activity_ = 0;
  Seconds standstill_{0};
  std::atomic<long> activity_ = 0;
  std::atomic<bool> waiting_ = false, ends_expected_ = false;
  std::recursive_mutex speaking_;
  std::jthread thread_;
};

}  // namespace dither
