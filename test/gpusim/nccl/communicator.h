#pragma once

#include <functional>

#include "test/gpusim/cudart/handles.h"
#include "test/gpusim/nccl/exchange.h"

namespace gpusim {

// Queued work and graphs hold a reference too.
using Communicators = Handles<ncclComm_t, std::shared_ptr<Exchange>, ncclInvalidArgument>;

ncclResult_t nccl_call(std::string_view name, const std::function<void()>& body);

}  // namespace gpusim
