#pragma once

#include "tools/run_folder.h"
#include "tools/run_settings.h"
#include "tools/trainer.h"

namespace dither {

// Refuses a run, about to go on after step `start`, whose files will not fit on the folder's disk.
void require_disk_space(const RunFolder& folder, const RunSettings& settings,
                        const Trainer& trainer, Index start);

}  // namespace dither
