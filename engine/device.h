// Memory, queues and time on the CPU or on a GPU. On CUDA, work is queued and the calls return at
// once; on the CPU it is done by the time they return.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/backend.h"
#include "engine/ranks.h"
#include "engine/tensor.h"

namespace dither {

// A point in a queue. Until it is recorded, nothing waits for it.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record(Queue queue) = 0;
  // Records on the compute queue. Inside captured work, it does so each time that runs.
  virtual void stamp() = 0;
  virtual void hold_back(Queue queue) = 0;
  virtual void wait() = 0;  // on the host
  virtual double seconds_since(const Event& earlier) const = 0;
};

class Device {
 public:
  using Work = std::function<void()>;

  virtual ~Device() = default;
  virtual Backend backend() const = 0;
  virtual std::string name() const = 0;
  virtual Ranks ranks() const = 0;
  virtual Context context(Queue queue) const = 0;
  // What can safely be allocated.
  virtual Index free_bytes() const = 0;
  // On a GPU, all that is in use; on the CPU, what this process holds.
  virtual Index used_bytes() const = 0;
  // Of the last level.
  virtual Index cache_bytes() const = 0;

  virtual Memory allocate(Index bytes) = 0;
  // Host memory that a copy can use while the host goes on.
  virtual Memory allocate_pinned(Index bytes) = 0;
  virtual void copy(void* target, const void* source, Index bytes, Queue queue) = 0;
  virtual void clear(void* target, Index bytes) = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  // Returns the cheapest way to do `work` again and again: on CUDA, a graph.
  virtual Work capture(Work work) = 0;
  // Does `work` under a name that NVIDIA's profilers show.
  virtual void annotate(const char* name, const Work& work) = 0;

  // The most that a program may take: what is free, up to the limit.
  Index room() const;
  void limit_memory(Index bytes) { memory_limit_ = bytes; }

  // Waits for the compute queue.
  void finish();
  // Gives a persistent buffer its memory and its initial values, unless it has them.
  void materialise(Buffer& buffer);

  // These wait for the compute queue. The tensor is dense and persistent.
  template <class T>
  void upload(const Tensor& tensor, const std::vector<T>& values) {
    copy(host_access(tensor, values.size() * sizeof(T)), values.data(), tensor.bytes(),
         Queue::compute);
    finish();
  }
  template <class T>
  std::vector<T> download(const Tensor& tensor) {
    std::vector<T> values(tensor.bytes() / sizeof(T));
    copy(values.data(), host_access(tensor, values.size() * sizeof(T)), tensor.bytes(),
         Queue::compute);
    finish();
    return values;
  }

 private:
  std::byte* host_access(const Tensor& tensor, std::size_t bytes);

  Index memory_limit_ = INT64_MAX;
};

// Left free on a GPU, for graphs and for the kernels that are loaded on their first use.
constexpr Index kCudaReserve = Index{512} << 20;

// What a rank needs to take its GPU and to reach the others'.
struct Membership {
  Ranks ranks;
  int number_here = 0;  // among the ranks on this machine
  int ranks_here = 1;
  bool own_gpu_only = false;  // if it sees only one GPU, that is its own
  // Called by all ranks. Returns rank 0's text.
  std::function<std::string(const std::string&)> from_first_rank;
};

// The numbers of the GPUs that this build can use. None of them is opened.
std::vector<int> usable_gpus();

std::unique_ptr<Device> open_cpu();
// Throws an Error that says why, if there is no GPU that this build can use.
std::unique_ptr<Device> open_cuda(const Membership& membership = {});

}  // namespace dither
