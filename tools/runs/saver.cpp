#include "tools/runs/saver.h"

#include <algorithm>

#include "engine/host_memory.h"
#include "engine/planner.h"
#include "tools/cli/clock.h"
#include "tools/cluster/team.h"

namespace dither {
namespace {

// Pinned memory cannot be paged out, so half is left to the loader and the rest of the machine.
Index room_for_snapshot(const Trainer& trainer) {
  const Device& device = trainer.device();
  if (device.backend() == Backend::cpu) return device.room() - trainer.executor().memory_bytes();
  return free_host_bytes() / 2 / team().membership().ranks_here;
}

}  // namespace

Saver::Saver(const Trainer& trainer, RunWriter& writer, std::string config, Metadata circumstances)
    : device_(trainer.device()),
      writer_(writer),
      config_(std::move(config)),
      circumstances_(std::move(circumstances)),
      tensors_(checkpoint_tensors(trainer)) {
  const Index bytes = Snapshot::bytes_needed(tensors_);
  if (team().sum(bytes > room_for_snapshot(trainer) ? 1 : 0) == 0) {
    snapshot_.emplace(device_, tensors_);
  } else {
    announce(
        "training will wait for each checkpoint: the host has no {:.2f} GiB to spare for a copy",
        gibibytes(bytes));
  }
}

void Saver::start(TrainingPosition position) {
  const auto began = Clock::now();
  if (snapshot_) snapshot_->take();
  job_ = std::async(snapshot_ ? std::launch::async : std::launch::deferred,
                    [this, position] { return write(position); });
  if (!snapshot_) job_.wait();
  paused_seconds_ = seconds_since(began);
}

bool Saver::written() const {
  return team().first() && pending() && job_.wait_for(Seconds(0)) == std::future_status::ready;
}

Saver::Outcome Saver::finish() {
  // Rank 0 comes first: if it has failed, the others are still waiting to send.
  Outcome outcome = team().first() ? job_.get() : Outcome{};
  const std::string not_finite = team().share(outcome.not_finite)[0];
  if (!team().first()) outcome = job_.get();
  outcome.not_finite = not_finite;
  outcome.paused_seconds = paused_seconds_;
  return outcome;
}

std::vector<float> Saver::fetch(std::size_t tensor) const {
  return team().fetch_aside(tensors_[tensor].owner, [&] {
    return snapshot_ ? snapshot_->values(tensor) : tensors_[tensor].download(device_);
  });
}

Saver::Outcome Saver::write(TrainingPosition position) const {
  if (!team().first()) {
    for (std::size_t tensor = 0; tensor < tensors_.size(); ++tensor) fetch(tensor);
    return {position.step};
  }
  const auto began = Clock::now();
  Metadata metadata = checkpoint_metadata(config_, position);
  metadata.insert(circumstances_.begin(), circumstances_.end());
  std::string not_finite;
  try {
    writer_.sync_log();  // a checkpoint is never ahead of the log
    not_finite = write_checkpoint(
        writer_.folder().checkpoint(position.step), tensors_,
        [this](std::size_t tensor) { return fetch(tensor); }, metadata);
  } catch (const std::exception& error) {
    fail("step {} could not be saved: {}; the checkpoints before it stay", position.step,
         error.what());
  }
  if (not_finite.empty()) writer_.prune();
  return {position.step, not_finite, 0, seconds_since(began)};
}

}  // namespace dither
