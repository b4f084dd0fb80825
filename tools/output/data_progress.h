#pragma once

#include "data/observer.h"

namespace dither {

// Shows how far long work on data is. Its line ends when the last copy goes.
Observer progress_observer();

}  // namespace dither
