#include "tools/measure/yardstick.h"

#include "engine/files.h"
#include "kernels/attention/attention.h"
#include "kernels/core/error.h"
#include "kernels/core/module.h"
#include "tools/cudnn/attention.h"
#include "tools/trials/row_error.h"
#include "tools/trials/timing.h"

namespace dither {
namespace {

std::unique_ptr<CudnnAttention> load(const Device& device, const Shape& out, Index head_dim) {
  const auto make = reinterpret_cast<decltype(&make_cudnn_attention)>(load_function(
      "libdither_cudnn.so", "make_cudnn_attention", "it needs a build with cuDNN's frontend"));
  Cuda cuda;
  std::visit(
      [&]<class Where>(const Where& where) {
        if constexpr (std::is_same_v<Where, Cuda>) cuda = where;
      },
      device.context(Queue::compute));
  return std::unique_ptr<CudnnAttention>(make(cuda, out, head_dim));
}

// In the order of AttentionBackward's fields.
enum Operand { kQkv, kOut, kLogSums, kDOut, kDeltas, kDQkv };
const Tensor& operand(const Trial& trial, Operand which) {
  return trial.launches().back().accesses.at(which).tensor;
}

CudnnAttention::Operands operands_of(const Trial& trial) {
  const auto at = [&](Operand which) { return operand(trial, which).data(); };
  return {at(kQkv), at(kOut), at(kLogSums), at(kDOut), at(kDQkv)};
}

std::map<std::string, double> time_and_compare(Device& device, const Trials& trials, Index head_dim,
                                               Index repeats) {
  const Trial& first = *trials[0];
  const std::unique_ptr<CudnnAttention> cudnn = load(device, operand(first, kOut), head_dim);
  const Memory workspace = device.allocate(std::max<Index>(cudnn->workspace_bytes(), 1));
  const auto round = [&](auto pass) -> Device::Work {
    return [&, pass] {
      for (const auto& trial : trials)
        std::invoke(pass, cudnn, operands_of(*trial), workspace.get());
    };
  };
  const std::vector passes{round(&CudnnAttention::forward), round(&CudnnAttention::backward)};

  // A yardstick that computes something else would be no yardstick.
  const Tensor& d_qkv = operand(first, kDQkv);
  const std::vector<float> ours = first.values(d_qkv);
  device.clear(d_qkv.data(), d_qkv.bytes());
  for (const Device::Work& pass : passes) pass();
  const double difference = worst_row_error(first.values(d_qkv), ours, head_dim);
  require(difference < 0x1p-5, "its gradient differs from ours by {:.2g}", difference);

  const std::vector<Timings> timings = time_parts(device, passes, repeats);
  const auto copies = static_cast<double>(trials.size());
  return {{kernels::Attention::kName, timings[0].median() / copies},
          {kernels::AttentionBackward::kName, timings[1].median() / copies}};
}

}  // namespace

std::map<std::string, double> time_cudnn_attention(Device& device, const Trials& trials,
                                                   Index head_dim, Index repeats) {
  if (device.backend() == Backend::cpu) return {};
  try {
    return time_and_compare(device, trials, head_dim, repeats);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "cuDNN's attention is not timed: {}\n", error.what());
    return {};
  }
}

}  // namespace dither
