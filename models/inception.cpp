#include "models/inception.h"

#include <algorithm>

#include "kernels/core/error.h"
#include "models/feature_maps.h"

namespace dither {
namespace {

using kernels::Window;
using Kind = kernels::Pool::Kind;

constexpr double kNormEpsilon = 1e-3;

// Padded, so that the map keeps its size.
constexpr Window same(int height, int width) {
  return {{height, width}, 1, {height / 2, width / 2}};
}
constexpr Window kPoint{};
constexpr Window kShrinking{{3, 3}};
constexpr Window kHalving{{3, 3}, 2};

// Each unit is a convolution, a batch norm and a ReLU.
class Network {
 public:
  Network(Program& program, const Inception::ReadWeight& read) : program_(program), read_(read) {}

  Layer trace(const FeatureMaps& images) {
    FeatureMaps x = stem(images);
    x = grid_35("Mixed_5b", x, 32);
    x = grid_35("Mixed_5c", x, 64);
    x = grid_35("Mixed_5d", x, 64);
    x = down_to_17("Mixed_6a", x);
    x = grid_17("Mixed_6b", x, 128);
    x = grid_17("Mixed_6c", x, 160);
    x = grid_17("Mixed_6d", x, 160);
    x = grid_17("Mixed_6e", x, 192);
    x = down_to_8("Mixed_7a", x);
    x = grid_8("Mixed_7b", x, Kind::mean);
    x = grid_8("Mixed_7c", x, Kind::max);  // unlike the paper, but FID is defined by this graph
    return pooling(x, Kind::mean, {x.extent});
  }

 private:
  struct Unit {
    const char* name;
    Index channels;
    Window window = kPoint;
  };

  FeatureMaps stem(FeatureMaps x) {
    x = maps(
        chain("Conv2d_", x,
              {{"1a_3x3", 32, kHalving}, {"2a_3x3", 32, kShrinking}, {"2b_3x3", 64, same(3, 3)}}));
    x = maps(pooling(x, Kind::max, kHalving));
    x = maps(chain("Conv2d_", x, {{"3b_1x1", 80}, {"4a_3x3", 192, kShrinking}}));
    return maps(pooling(x, Kind::max, kHalving));
  }

  FeatureMaps grid_35(const std::string& block, const FeatureMaps& x, Index pooled) {
    return join(program_, {chain(block + ".branch", x, {{"1x1", 64}}),
                           chain(block + ".branch5x5_", x, {{"1", 48}, {"2", 64, same(5, 5)}}),
                           chain(block + ".branch3x3dbl_", x,
                                 {{"1", 64}, {"2", 96, same(3, 3)}, {"3", 96, same(3, 3)}}),
                           pool_branch(block, x, Kind::mean, pooled)});
  }

  FeatureMaps down_to_17(const std::string& block, const FeatureMaps& x) {
    return join(program_, {chain(block + ".branch", x, {{"3x3", 384, kHalving}}),
                           chain(block + ".branch3x3dbl_", x,
                                 {{"1", 64}, {"2", 96, same(3, 3)}, {"3", 96, kHalving}}),
                           pooling(x, Kind::max, kHalving)});
  }

  FeatureMaps grid_17(const std::string& block, const FeatureMaps& x, Index inner) {
    const Window row = same(1, 7), column = same(7, 1);
    return join(program_, {chain(block + ".branch", x, {{"1x1", 192}}),
                           chain(block + ".branch7x7_", x,
                                 {{"1", inner}, {"2", inner, row}, {"3", 192, column}}),
                           chain(block + ".branch7x7dbl_", x,
                                 {{"1", inner},
                                  {"2", inner, column},
                                  {"3", inner, row},
                                  {"4", inner, column},
                                  {"5", 192, row}}),
                           pool_branch(block, x, Kind::mean, 192)});
  }

  FeatureMaps down_to_8(const std::string& block, const FeatureMaps& x) {
    return join(
        program_,
        {chain(block + ".branch3x3_", x, {{"1", 192}, {"2", 320, kHalving}}),
         chain(block + ".branch7x7x3_", x,
               {{"1", 192}, {"2", 192, same(1, 7)}, {"3", 192, same(7, 1)}, {"4", 192, kHalving}}),
         pooling(x, Kind::max, kHalving)});
  }

  FeatureMaps grid_8(const std::string& block, const FeatureMaps& x, Kind kind) {
    const std::string once = block + ".branch3x3_", twice = block + ".branch3x3dbl_";
    const FeatureMaps shallow = maps(chain(once, x, {{"1", 384}}));
    const FeatureMaps deep = maps(chain(twice, x, {{"1", 448}, {"2", 384, same(3, 3)}}));
    return join(program_,
                {chain(block + ".branch", x, {{"1x1", 320}}),
                 chain(once, shallow, {{"2a", 384, same(1, 3)}}),
                 chain(once, shallow, {{"2b", 384, same(3, 1)}}),
                 chain(twice, deep, {{"3a", 384, same(1, 3)}}),
                 chain(twice, deep, {{"3b", 384, same(3, 1)}}), pool_branch(block, x, kind, 192)});
  }

  Layer pool_branch(const std::string& block, const FeatureMaps& x, Kind kind, Index channels) {
    return chain(block + ".branch_", maps(pooling(x, kind, same(3, 3))), {{"pool", channels}});
  }

  FeatureMaps maps(const Layer& layer) { return join(program_, {layer}); }

  Layer chain(const std::string& prefix, const FeatureMaps& x, const std::vector<Unit>& units) {
    Layer layer = folded(prefix, x, units.front());
    for (const Unit& unit : std::span(units).subspan(1)) layer = folded(prefix, maps(layer), unit);
    return layer;
  }

  // The norm becomes a factor on each filter, and a bias.
  Layer folded(const std::string& prefix, const FeatureMaps& x, const Unit& unit) const {
    const std::string name = prefix + unit.name;
    const auto norm = [&](const char* part) {
      return read_(name + ".bn." + part, {unit.channels});
    };
    const std::vector<float> variance = norm("running_var"), mean = norm("running_mean");
    std::vector<float> factors = norm("weight"), bias = norm("bias");
    for (Index i = 0; i < unit.channels; ++i) {
      require(variance[i] >= 0, "{} has a negative variance", name);
      factors[i] = static_cast<float>(factors[i] / std::sqrt(variance[i] + kNormEpsilon));
      bias[i] -= factors[i] * mean[i];
    }
    const kernels::Extent size = unit.window.size;
    const Dimensions dimensions{unit.channels, x.values.rows, size.height, size.width};
    const Index length = x.values.rows * size.area();
    const Tensor filters = Tensor::constant({1, unit.channels, length}, [=, &read = read_] {
      std::vector<float> values = read(name + ".conv.weight", dimensions);
      for (Index i = 0; i < std::ssize(values); ++i) values[i] *= factors[i / length];
      return values;
    });
    return convolution(x, filters, Tensor::constant({1, unit.channels, 1}, [bias] { return bias; }),
                       unit.window);
  }

  Program& program_;
  const Inception::ReadWeight& read_;
};

}  // namespace

Inception::Inception(Device& device, const ReadWeight& read, Index batch_size, bool reuse_memory)
    : device_(device),
      inputs_(Tensor::persistent(DType::f32, {batch_size, 3, kInputs / 3})),
      features_(Tensor::persistent(DType::f32, {batch_size, kFeatures, 1})),
      executor_(device, trace(read), {.graphs = false, .reuse_memory = reuse_memory}) {}

Program Inception::trace(const ReadWeight& read) const {
  Program program(device_.backend(), "inception");
  Network(program, read).trace({inputs_, {kSide, kSide}}).trace(program, features_);
  return program;
}

std::vector<float> Inception::features(std::span<const float> inputs) const {
  std::vector<float> features;
  while (!inputs.empty()) {
    const Index count = std::min(batch_size(), std::ssize(inputs) / kInputs);
    const Tensor batch = inputs_.batches(0, count);
    device_.copy(batch.data(), inputs.data(), batch.bytes(), Queue::compute);
    executor_.run();
    std::ranges::copy(device_.download<float>(features_.batches(0, count)),
                      std::back_inserter(features));
    inputs = inputs.subspan(batch.elements());
  }
  return features;
}

}  // namespace dither
