#include "tools/runs/disk_space.h"

#include <algorithm>

#include "engine/planner.h"
#include "tools/runs/checkpoint.h"

namespace dither {
namespace {

// A run that is meant to be stopped by hand may have any --steps.
constexpr Index kStepsAhead = 400'000;
// Fewer are taken to end before a checkpoint is due by the clock.
constexpr Index kStepsOfALongRun = 100;
constexpr Index kLogLineBytes = 128;

// The most that the folder holds at once, beyond those that it holds now.
Index more_checkpoints(const RunFolder& folder, const RunSettings& settings, Index start,
                       Index end) {
  const auto held = folder.checkpoints();
  const Index recent = std::ranges::count_if(held, [&](const auto& item) {
    return item.first <= start && !RunSettings::is_milestone(item.first);
  });
  Index milestones = 0;
  Index others = start > 0 && held.empty() ? 1 : 0;  // a branch saves its start
  for (Index step = start + 1; step <= end; ++step) {
    if (RunSettings::is_milestone(step) || settings.fid_due(step)) {
      ++milestones;
    } else if (settings.checkpoint_due(step) || end - start >= kStepsOfALongRun) {
      ++others;
    }
  }
  // A new one is whole before an old one goes.
  return milestones + std::min(others, std::max<Index>(kRecentCheckpoints + 1 - recent, 1));
}

}  // namespace

void require_disk_space(const RunFolder& folder, const RunSettings& settings,
                        const Trainer& trainer, Index start) {
  Index checkpoint = 0;
  for (const StoredTensor& tensor : checkpoint_tensors(trainer)) {
    checkpoint += tensor.rows * tensor.cols * size_of(DType::f32);
  }
  const Index end = std::min(settings.steps, start + kStepsAhead);
  const Index count = more_checkpoints(folder, settings, start, end);
  const Index needed = count * checkpoint +
                       trainer.model().parameters().count() * size_of(DType::f32) +
                       (end - start) * kLogLineBytes;

  const fs::path place = folder.root().empty() ? "runs" : folder.checkpoint_folder();
  const double available = free_disk_bytes(place);
  require(available >= static_cast<double>(needed),
          "the run needs {:.3g} GiB of disk space, for {} more checkpoints and the model, and the "
          "disk of {} has {:.3g}",
          gibibytes(needed), count, place.string(), available / 0x1p30);
}

}  // namespace dither
