// Random weights for Inception, which are the same everywhere.
#pragma once

#include "models/inception.h"

namespace dither::test {

// Says so, if the device under test is a GPU and the build has no cuDNN.
bool can_run_inception();

std::vector<float> random_inception_weight(const std::string& name, const Dimensions& dimensions);

// All of them in a file, which lasts as long as this process.
const std::string& random_inception_file();

}  // namespace dither::test
