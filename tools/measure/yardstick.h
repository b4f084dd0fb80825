#pragma once

#include <map>

#include "tools/trials/trial.h"

namespace dither {

// cuDNN's median milliseconds on the operands of attention's trials, which have run, by the name of
// the launch that does the same. If cuDNN cannot be timed, this says why and returns nothing.
std::map<std::string, double> time_cudnn_attention(Device& device, const Trials& trials,
                                                   Index head_dim, Index repeats);

}  // namespace dither
