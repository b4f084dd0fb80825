#include "engine/parameters.h"

#include <algorithm>
#include <tuple>

#include "engine/executor.h"
#include "engine/launches.h"
#include "engine/sharing.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"

namespace dither {

std::string WeightStack::name() const {
  std::string first = weights.front().name;
  const std::size_t number = first.find(".0.");
  if (layered && number != std::string::npos) first[number + 1] = '*';
  return first;
}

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
  for (WeightStack& stack : std::span(stacks_).subspan(first)) stack.layered = true;

  for (Index layer = 0; layer < count; ++layer) layers_.push_back({start + layer * stride, stride});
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

void Parameters::share_out(Ranks ranks) {
  ranks_ = ranks;
  if (!ranks.networked) return;
  Index done = 0;
  const auto add_bucket = [&](Index end, int owner) {
    if (end > done) buckets_.push_back({done, end - done, owner});
    done = end;
  };
  int owner = 0;
  for (Index layer = 0; layer < std::ssize(layers_); ++layer) {
    add_bucket(layers_[layer].first, owner);
    owner = ranks.owner_of(layer, std::ssize(layers_));
    add_bucket(done + layers_[layer].count, owner);
  }
  add_bucket(size_, owner);

  master_->bytes = 0;
  for (const Bucket& bucket : buckets_) {
    if (bucket.owner < ranks.rank) master_->origin += bucket.count;
    if (bucket.owner == ranks.rank) master_->bytes += bucket.count * size_of(DType::f32);
  }
}

std::size_t Parameters::bucket_at(Index offset) const {
  return std::ranges::upper_bound(buckets_, offset, {}, &Bucket::first) - buckets_.begin() - 1;
}

int Parameters::owner(const Weight& weight) const {
  return buckets_.empty() ? 0 : buckets_[bucket_at(weight.master.offset())].owner;
}

Tensor Parameters::shard_of(const std::shared_ptr<Buffer>& buffer) const {
  const Index count = master_->bytes / size_of(DType::f32);
  return count == 0 ? Tensor{} : Tensor::inside(buffer, master_->origin, DType::f32, {1, 1, count});
}

Tensor Parameters::like_masters(const char* purpose) const {
  const std::shared_ptr<Buffer> buffer = make_buffer(purpose);
  buffer->origin = master_->origin;
  return shard_of(buffer);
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
    tensors.push_back(weight.stored(prefix, owns(weight) ? weight.master.within(buffer) : Tensor{},
                                    owner(weight)));
  }
  return tensors;
}

void Parameters::initialise(Device& device, std::uint64_t seed, Zeros zeros) const {
  for (const Weight& weight : weights_) {
    if (!owns(weight)) continue;
    const Random random{seed, Purpose::weights, 0, &weight - weights_.data()};
    std::vector<float> values(weight.rows * weight.cols);
    const float usual = inverse_sqrt(static_cast<float>(weight.cols));
    const float deviation = weight.deviation.value_or(usual);
    random.fill_normal(values, deviation == 0 && zeros == Zeros::replace ? usual : deviation);
    weight.stored("", weight.master).upload(device, values);
  }
  round_masters(device);
}

void Parameters::load(Device& device, const SafetensorsFile& file,
                      const std::string& prefix) const {
  for (const StoredTensor& tensor : stored(prefix, masters())) tensor.load(device, file);
  round_masters(device);
}

void Parameters::assign(Device& device, const Tensor& values) const {
  if (values) {
    device.materialise(*master_);
    device.copy(masters().data(), values.data(), values.bytes(), Queue::compute);
  }
  round_masters(device);
}

void Parameters::round_masters(Device& device) const {
  if (!rounded()) return;
  Program program(backend_);
  if (masters()) copy(program, masters(), masters().within(rounded()));
  gather_weights(program, *this);
  Executor(device, std::move(program), {.graphs = false}).run();
  device.finish();
}

}  // namespace dither
