// Holds `dither replay` against figures that the published PyTorch trainer gave for the same
// weights and batches. docs/testing.md says how they were made, and why the limits are what they
// are.
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "data/tensor_stream.h"
#include "kernels/core/check.h"
#include "test/support/rig.h"
#include "test/support/scratch.h"
#include "tools/settings/settings.h"

namespace dither::test {
namespace {

using Json = nlohmann::json;

// Every input comes from SplitMix64, started from the case's seed and the tensor's name.
class NamedSequence {
 public:
  NamedSequence(const std::string& name, std::uint64_t seed)
      : state_((seed << 32) + crc32(0, reinterpret_cast<const Bytef*>(name.data()), name.size())) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  // Uniform in [low, low + span).
  template <class T>
  std::vector<T> take(Index count, double low, double span) {
    std::vector<T> values(count);
    for (T& value : values)
      value = static_cast<T>(low + span * static_cast<double>(next() >> 40) * 0x1p-24);
    return values;
  }
  std::vector<float> centred(Index count, double deviation) {
    return take<float>(count, -std::sqrt(3) * deviation, std::sqrt(12) * deviation);
  }

 private:
  std::uint64_t state_;
};

// A long tensor is stored as 31 sums with random signs, which keep distances.
Array sketch(const std::vector<float>& values) {
  NamedSequence signs("sketch", 0);
  Array sums({31});
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums.values[i % 31] += signs.next() >> 63 ? -values[i] : values[i];
  }
  return sums;
}

void write_case(const fs::path& path, const StepSettings& settings, Index steps,
                std::uint64_t seed) {
  TensorStream file(path);

  const Dit model(settings.model, Backend::cpu);
  for (const Weight& w : model.parameters().weights()) {
    const double deviation = w.name.starts_with("class") ? 1 : 1 / std::sqrt(w.cols);
    file.add_tensor(w.name, DType::f32,
                    NamedSequence(w.name, seed).centred(w.rows * w.cols, deviation),
                    {w.rows, w.cols});
  }
  const Index batch = settings.batch_size;
  const Index size = settings.model.image_size;
  const Dimensions pixels{steps, batch, 3, size, size};
  const Index count = steps * batch * 3 * size * size;
  std::vector<float> t = NamedSequence("t", seed).take<float>(steps * batch, 0.02, 0.6);
  t[2 * batch - 1] = 0.97F;  // inside the loss's clamp
  const std::vector<Index> labels =
      NamedSequence("labels", seed)
          .take<Index>(steps * batch, 0, static_cast<double>(settings.model.classes));
  file.add_tensor("batch.t", DType::f32, t, {steps, batch});
  file.add_tensor("batch.labels", DType::i64, labels, {steps, batch});
  file.add_tensor("batch.images", DType::u8,
                  NamedSequence("images", seed).take<std::uint8_t>(count, 0, 256), pixels);
  file.add_tensor("batch.noise", DType::f32, NamedSequence("noise", seed).centred(count, 1),
                  pixels);
  file.commit({});
}

Array figure(const std::string& name, const SafetensorsFile& given, const SafetensorsFile& result) {
  const auto read = [](const SafetensorsFile& file, const std::string& tensor) {
    return file.read<float>(tensor, file.dimensions(tensor));
  };
  if (name.starts_with("update.")) {
    std::vector<float> change = read(result, name.substr(7));
    const std::vector<float> before = read(given, name.substr(7));
    std::transform(change.begin(), change.end(), before.begin(), change.begin(), std::minus{});
    return sketch(change);
  }
  const std::vector<float> values = read(result, name);
  if (result.dimensions(name).size() > 1) return sketch(values);
  return tabulate({std::ssize(values)}, [&](Index i, Index, Index) { return values[i]; });
}

double limit(const std::string& name, double published_bf16_error, bool muon) {
  const bool update = name.starts_with("update.");
  if (!on_cuda()) return update ? 1e-2 : 5e-4;
  const bool in_block_product =
      name.starts_with("update.blocks.") && name.find("adaLN") == std::string::npos;
  return 2 * published_bf16_error + (update && !(muon && in_block_product) ? 0.15 : 0.01);
}

Outcome dither_replay(const std::string& words) { return dither("replay", words); }

void check_case(const std::string& name,
                const std::function<Outcome(const std::string&)>& replay = dither_replay) {
  const Json recorded = Json::parse(read_file(program_folder() / "parity" / (name + ".json")));
  const Scratch scratch;
  StepSettings settings;
  const FlagValues flags = flags_from_json(recorded["flags"].dump(), name);
  apply_flags(step_flags(settings), flags);
  std::string words =
      fmt::format("{} --out {} --sample-steps 4", scratch / "case", scratch / "result");
  for (const auto& [flag, value] : flags)
    words += " --" + flag + (value == "true" ? "" : "=" + value);
  write_case(scratch / "case", settings, recorded["flags"]["steps"], recorded["seed"]);

  const Outcome outcome = replay(words);
  CAPTURE(name, outcome.output);
  REQUIRE(outcome.status == 0);
  const SafetensorsFile given(scratch / "case");
  const SafetensorsFile result(scratch / "result");
  for (const auto& item : recorded["figures"].items()) {
    CAPTURE(item.key());
    Array expected({static_cast<Index>(item.value()["value"].size())});
    item.value()["value"].get_to(expected.values);
    CHECK(relative_error(figure(item.key(), given, result), expected) <=
          limit(item.key(), item.value()["bf16_error"], settings.optimizer.muon));
  }
}

TEST_CASE("replay agrees with the published trainer", "[parity]") {
  check_case(GENERATE("tiny-adam", "tiny-muon", "ragged-muon-rms", "proxy-2-layers-muon"));
}

TEST_CASE("replay agrees with the published trainer through Muon's other products", "[parity]") {
  check_case(GENERATE("tiny-muon", "ragged-muon-rms"), [](const std::string& words) {
    return dither_replay(words + (on_cuda() ? " --kernels ampere" : " --newton-schulz plain"));
  });
}

TEST_CASE("replay agrees with our PyTorch baseline on RMSNorm", "[parity]") {
  check_case("ragged-rms-norm");
}

TEST_CASE("replay agrees with the published trainer at DiT-L's width", "[parity][large]") {
  check_case("dit-l-1-layer-muon");
}

TEST_CASE("replay agrees with the published trainer on several GPUs", "[.ranks]") {
  const int gpus = GENERATE(range(1, std::min(gpus_at_hand(), 4) + 1));
  CAPTURE(gpus);
  check_case(GENERATE("tiny-adam", "tiny-muon", "ragged-muon-rms", "proxy-2-layers-muon"),
             [&](const std::string& words) {
               return dither_replay(fmt::format("{} --gpus {}", words, gpus));
             });
}

// Hidden, because it installs PyTorch if need be.
TEST_CASE("the baseline agrees with the published trainer", "[.baseline]") {
  check_case(GENERATE("tiny-adam", "tiny-muon", "ragged-muon-rms", "ragged-rms-norm",
                      "proxy-2-layers-muon", "dit-l-1-layer-muon"),
             [](const std::string& words) {
               return shell(fmt::format("'{0}/python.sh' '{0}' replay --device {1} {2}",
                                        DITHER_SOURCE "/tools/baseline", on_cuda() ? "cuda" : "cpu",
                                        words));
             });
}

}  // namespace
}  // namespace dither::test
