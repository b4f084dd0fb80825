#pragma once

#include "tools/runs/run_folder.h"
#include "tools/runs/run_settings.h"
#include "tools/training/trainer.h"

namespace dither {

// Refuses a run, about to go on after step `start`, whose files will not fit on the folder's disk.
void require_disk_space(const RunFolder& folder, const RunSettings& settings,
                        const Trainer& trainer, Index start);

}  // namespace dither
