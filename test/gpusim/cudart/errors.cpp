// The names of errors.
#include <cuda_runtime_api.h>

#include <array>

namespace gpusim {
namespace {

struct Description {
  cudaError_t error;
  const char* name;
  const char* text;
};

#define GPUSIM_DESCRIBE(error, text) \
  Description { error, #error, text }
constexpr std::array kDescriptions = {
    GPUSIM_DESCRIBE(cudaSuccess, "no error"),
    GPUSIM_DESCRIBE(cudaErrorInvalidValue, "invalid argument"),
    GPUSIM_DESCRIBE(cudaErrorMemoryAllocation, "out of memory"),
    GPUSIM_DESCRIBE(cudaErrorInvalidConfiguration, "invalid launch configuration"),
    GPUSIM_DESCRIBE(cudaErrorInvalidMemcpyDirection, "invalid copy direction"),
    GPUSIM_DESCRIBE(cudaErrorMissingConfiguration, "a launch has no configuration"),
    GPUSIM_DESCRIBE(cudaErrorInvalidDeviceFunction, "not a kernel"),
    GPUSIM_DESCRIBE(cudaErrorInvalidSymbol, "not a device variable"),
    GPUSIM_DESCRIBE(cudaErrorInvalidClusterSize, "invalid size of cluster"),
    GPUSIM_DESCRIBE(cudaErrorLaunchOutOfResources, "too many registers for a block"),
    GPUSIM_DESCRIBE(cudaErrorNoDevice, "no device is visible"),
    GPUSIM_DESCRIBE(cudaErrorInvalidDevice, "no such device"),
    GPUSIM_DESCRIBE(cudaErrorInvalidResourceHandle, "invalid handle"),
    GPUSIM_DESCRIBE(cudaErrorIllegalState, "not possible in the present state"),
    GPUSIM_DESCRIBE(cudaErrorNotReady, "not finished yet"),
    GPUSIM_DESCRIBE(cudaErrorNotSupported, "not supported"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureUnsupported, "not allowed during a capture"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureMerge, "two captures would merge"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureUnmatched, "the capture began in another stream"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureUnjoined, "the capture has work that was not joined"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureIsolation, "a capture would depend on work outside it"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureImplicit, "the default stream would depend on a capture"),
    GPUSIM_DESCRIBE(cudaErrorCapturedEvent, "the event was recorded in a capture"),
    GPUSIM_DESCRIBE(cudaErrorStreamCaptureWrongThread, "the capture began in another thread"),
};
#undef GPUSIM_DESCRIBE

Description describe(cudaError_t error) {
  for (const Description& description : kDescriptions) {
    if (description.error == error) return description;
  }
  return {error, "unrecognized error code", "unrecognized error code"};
}

}  // namespace
}  // namespace gpusim

const char* cudaGetErrorName(cudaError_t error) { return gpusim::describe(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return gpusim::describe(error).text; }
