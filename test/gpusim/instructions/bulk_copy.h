#pragma once

#include "test/gpusim/decode/decoder.h"

namespace gpusim {

// The rest of a statement that begins cp.async.bulk.
void decode_bulk_copy(Decoder& d);

}  // namespace gpusim
