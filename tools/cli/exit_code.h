#pragma once

namespace dither {

enum ExitCode { kSuccess = 0, kFailure = 1, kMisuse = 2, kDiverged = 3, kSignalled = 128 };

}  // namespace dither
