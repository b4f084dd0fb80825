#include "test/support/inception.h"

#include <numeric>

#include "kernels/convolution/cudnn.h"
#include "kernels/core/random.h"
#include "test/support/rig.h"
#include "test/support/scratch.h"

namespace dither::test {

bool can_run_inception() {
  if (!on_cuda() || kernels::has_cudnn()) return true;
  WARN("skipped: this build has no cuDNN");
  return false;
}

// They keep the signal's size. The variances are small, so that the norm's ε shows.
std::vector<float> random_inception_weight(const std::string& name, const Dimensions& dimensions) {
  std::uint64_t seed = 0;
  for (const char letter : name) seed = 131 * seed + letter;
  std::vector<float> values(
      std::reduce(dimensions.begin(), dimensions.end(), Index{1}, std::multiplies{}));
  const Index inputs = std::ssize(values) / dimensions[0];
  Random{seed}.fill_normal(values, inputs > 1 ? std::sqrt(2 / static_cast<float>(inputs)) : 0.1F);
  if (name.ends_with("running_var")) {
    for (float& value : values) value = 0.04F * (1 + std::abs(value));
  } else if (name.ends_with("bn.weight")) {
    for (float& value : values) value = 0.21F * (1 + value);
  }
  return values;
}

const std::string& random_inception_file() {
  static const Scratch scratch;
  static const std::string path = [] {
    SafetensorsWriter writer;
    const Inception::ReadWeight note = [&](const std::string& name, const Dimensions& dimensions) {
      std::vector<float> values = random_inception_weight(name, dimensions);
      writer.add(name, dimensions, values);
      return values;
    };
    const std::unique_ptr<Device> cpu = open_cpu();
    const Inception names_them(*cpu, note, 1);
    writer.write(scratch / "inception.safetensors");
    return scratch / "inception.safetensors";
  }();
  return path;
}

}  // namespace dither::test
