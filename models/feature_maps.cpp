#include "models/feature_maps.h"

#include "kernels/convolution/cudnn.h"
#include "kernels/core/check.h"

namespace dither {

Layer convolution(const FeatureMaps& x, const Tensor& filters, const Tensor& bias,
                  kernels::Window window) {
  require_shape("convolution", "the filters", filters,
                {1, bias.rows, x.values.rows * window.size.area()});
  const auto trace = [=](Program& program, const Tensor& y) {
    program.add([=](Binder& b) {
      return kernels::Convolve{b.read(x.values), b.read(filters), b.write(y), x.extent, window};
    });
    program.add([=](Binder& b) { return kernels::AddBias{b.read(bias), b.update(y)}; });
    program.add([=](Binder& b) { return kernels::Rectify{b.update(y)}; });
  };
  return {x.values.batch, filters.rows, window.places(x.extent), trace};
}

Layer pooling(const FeatureMaps& x, kernels::Pool::Kind kind, kernels::Window window) {
  const auto trace = [=](Program& program, const Tensor& y) {
    program.add([=](Binder& b) {
      return kernels::Pool{b.read(x.values), b.write(y), x.extent, window, kind};
    });
  };
  return {x.values.batch, x.values.rows, window.places(x.extent), trace};
}

FeatureMaps join(Program& program, const std::vector<Layer>& layers) {
  if (program.backend() == Backend::cuda) kernels::cudnn_layers();  // before any capture
  const Index images = layers.front().images;
  const Index area = layers.front().extent.area();
  Index channels = 0;
  for (const Layer& layer : layers) channels += layer.channels;
  const Tensor whole = Tensor::temporary(DType::f32, {images, 1, channels * area});
  Index first = 0;
  for (const Layer& layer : layers) {
    const Shape shape{layer.images, layer.channels, layer.extent.area()};
    layer.trace(program, whole.columns(first * area, layer.channels * area).reshaped(shape));
    first += layer.channels;
  }
  return {whole.reshaped({images, channels, area}), layers.front().extent};
}

}  // namespace dither
