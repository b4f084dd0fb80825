#include "engine/parameters.h"

#include <tuple>

#include "engine/executor.h"
#include "engine/launches.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"

namespace dither {

Weight Parameters::add(const std::string& name, const WeightSpec& spec) {
  require(!master_->memory, "{} is added to parameters that are already in use", name);
  require(spec.matrices == 1 || spec.rows % (spec.matrices * kTile) == 0,
          "{}: each of its {} matrices needs a multiple of {} rows", name, spec.matrices, kTile);
  const Shape padded{1, round_up(spec.rows, kTile), round_up(spec.cols, kTile)};
  const Tensor master = Tensor::inside(master_, size_, DType::f32, padded);
  size_ += padded.elements();
  const Tensor compute = rounded() ? master.within(rounded()) : master;
  weights_.push_back({spec, name, master, master.within(gradients()), compute});
  stacks_.push_back({{weights_.back()}, master});
  return weights_.back();
}

void Parameters::add_layers(Index count, const std::function<void(Index)>& add_layer) {
  const Index start = size_;
  const std::size_t first = stacks_.size();
  add_layer(0);
  const Index stride = size_ - start;
  const std::size_t end = stacks_.size();

  for (Index layer = 1; layer < count; ++layer) {
    add_layer(layer);
    require(stacks_.size() - end == end - first, "layer {} has another number of weights", layer);
    for (std::size_t i = first; i < end; ++i) {
      const Weight model = stacks_[i].weights.front();
      const Weight& weight = stacks_[end + i - first].weights.front();
      require(std::tie(weight.rows, weight.cols, weight.role, weight.matrices) ==
                  std::tie(model.rows, model.cols, model.role, model.matrices),
              "{} is not like {}", weight.name, model.name);
      stacks_[i].weights.push_back(weight);
      stacks_[i].master = model.master.repeated(layer + 1, stride);
    }
    stacks_.resize(end);
  }
}

Index Parameters::count() const {
  Index sum = 0;
  for (const Weight& weight : weights_) sum += weight.rows * weight.cols;
  return sum;
}

std::vector<StoredTensor> Parameters::stored(const std::string& prefix,
                                             const Tensor& buffer) const {
  std::vector<StoredTensor> tensors;
  tensors.reserve(weights_.size());
  for (const Weight& weight : weights_) {
    tensors.push_back(weight.stored(prefix, weight.master.within(buffer)));
  }
  return tensors;
}

void Parameters::initialise(Device& device, std::uint64_t seed, Zeros zeros) const {
  Random random{seed, Purpose::weights};
  for (const Weight& weight : weights_) {
    std::vector<float> values(weight.rows * weight.cols);
    const float usual = inverse_sqrt(static_cast<float>(weight.cols));
    const float deviation = weight.deviation.value_or(usual);
    random.fill_normal(values, deviation == 0 && zeros == Zeros::replace ? usual : deviation);
    weight.stored("", weight.master).upload(device, values);
    ++random.item;
  }
  round_masters(device);
}

void Parameters::load(Device& device, const SafetensorsFile& file,
                      const std::string& prefix) const {
  for (const StoredTensor& tensor : stored(prefix, masters())) tensor.load(device, file);
  round_masters(device);
}

void Parameters::round_masters(Device& device) const {
  if (!rounded()) return;
  Program program(backend_);
  copy(program, masters(), rounded());
  Executor(device, std::move(program), {.graphs = false}).run();
}

}  // namespace dither
