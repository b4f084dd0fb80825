#pragma once

#include <string>
#include <vector>

namespace dither {

// The GPUs that this build can train on, each as CUDA_VISIBLE_DEVICES would name it. None of them
// is opened.
std::vector<std::string> usable_gpus();

}  // namespace dither
