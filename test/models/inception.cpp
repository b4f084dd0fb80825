#include "test/support/inception.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "test/support/rig.h"
#include "test/support/scratch.h"
#include "tools/evaluation/features.h"

namespace dither::test {
namespace {

// One to be enlarged, and one to be shrunk.
std::vector<Image> two_images() { return {pattern(64, 48, 1), pattern(701, 333, 2)}; }

// Sums of the features in 16 runs, with changing signs so that they hide nothing.
Array folded(const std::vector<float>& features) {
  constexpr Index kRun = 128;
  Array sums({std::ssize(features) / Inception::kFeatures, 1, Inception::kFeatures / kRun});
  for (Index i = 0; i < std::ssize(features); ++i)
    sums.values[i / kRun] += i % 2 == 0 ? features[i] : -features[i];
  return sums;
}

// test/tools/fid_peers.py has printed these, for the same weights and images.
Array published_code_gives(FidProtocol protocol) {
  Array sums({2, 1, 16});
  sums.values = nlohmann::json::parse(read_file(program_folder() / "inception.json"))
                    .at(to_string(protocol))
                    .get<std::vector<double>>();
  return sums;
}

TEST_CASE("Inception's features are torchmetrics' and torch-fidelity's, in any batch", "[models]") {
  if (!can_run_inception()) return;
  const Inception inception(device(), random_inception_weight, 3, /*reuse_memory=*/false);
  std::vector<float> inputs;
  for (const FidProtocol protocol : {FidProtocol::blog, FidProtocol::adm}) {
    for (const Image& image : two_images()) {
      inputs.resize(inputs.size() + Inception::kInputs);
      to_inception_input(image.pixels.data(), image.width, image.height, protocol,
                         &inputs.end()[-Inception::kInputs]);
    }
  }
  inputs.resize(5 * Inception::kInputs);  // the first again, in another place of a short batch
  std::copy_n(inputs.begin(), Inception::kInputs, inputs.end() - Inception::kInputs);

  const std::vector<float> features = inception.features(inputs);
  const auto of = [&](Index first, Index count) {
    const auto start = features.begin() + first * Inception::kFeatures;
    return std::vector(start, start + count * Inception::kFeatures);
  };
  CHECK(relative_error(folded(of(0, 2)), published_code_gives(FidProtocol::blog)) < 2e-5);
  CHECK(relative_error(folded(of(2, 2)), published_code_gives(FidProtocol::adm)) < 2e-5);
  CHECK(relative_error(folded(of(0, 2)), published_code_gives(FidProtocol::adm)) > 1e-2);
  CHECK((of(0, 1) == of(4, 1)));
}

// Hidden, because it needs PyTorch, torchmetrics, torch-fidelity, SciPy and Pillow.
TEST_CASE("fetch_inception.py and fid agree with torchmetrics and torch-fidelity", "[.peers]") {
  const Scratch here;
  const std::vector<Image> images = two_images();
  for (std::size_t i = 0; i < images.size(); ++i)
    write_png(here / fmt::format("probes/{}.png", i), images[i]);
  for (int i = 0; i < 6; ++i) {
    write_png(here / fmt::format("a/{}.png", i), pattern(40, 40, i));
    write_png(here / fmt::format("b/{}.png", i), pattern(320, 320, 10 + i));
  }
  const Outcome peers = shell(fmt::format(
      "cd '" DITHER_SOURCE "' && \"${{DITHER_PYTHON:-python3}}\" test/tools/fid_peers.py {} {}",
      random_inception_file(), here / ""));
  INFO(peers.output);
  REQUIRE(peers.status == 0);
  const auto theirs = nlohmann::json::parse(read_file(here / "peers.json"));

  for (const FidProtocol protocol : {FidProtocol::blog, FidProtocol::adm}) {
    const std::string name = to_string(protocol);
    const std::vector<float> ours =
        FeatureExtractor(device(), here / "converted.safetensors", protocol).features(images);
    Array got({1, 1, std::ssize(ours)}), expected = got;
    got.values.assign(ours.begin(), ours.end());
    expected.values = theirs["features"][name].get<std::vector<double>>();
    CHECK(relative_error(got, expected) < 2e-5);

    REQUIRE(
        shell(fmt::format("DITHER_CACHE={} ", here / "cache") +
              dither_line("fid", fmt::format("{} {} --inception {} --fid-protocol {} --out {}",
                                             here / "a", here / "b", here / "converted.safetensors",
                                             name, here / "fid.json")))
            .status == 0);
    const double fid = nlohmann::json::parse(read_file(here / "fid.json"))["fid"];
    CHECK(std::abs(fid / theirs["fid"][name].get<double>() - 1) < 1e-4);
    WARN(name << ": features differ by " << relative_error(got, expected) << "; FID is "
              << fmt::format("{:.6f} against {}", fid, theirs["fid"][name].dump()));
  }
  WARN("for test/models/inception.json: " << theirs["folded"].dump());
}

}  // namespace
}  // namespace dither::test
