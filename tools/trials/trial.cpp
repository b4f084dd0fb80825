#include "tools/trials/trial.h"

#include <algorithm>
#include <bit>

#include "kernels/core/random.h"
#include "tools/trials/timing.h"

namespace dither {
namespace {

// Long operands repeat, which makes them quick to fill. No stride is a multiple of this prime.
constexpr Index kPeriod = 1'000'003;

template <class T>
void fill_by_repeating(Device& device, const Tensor& tensor, const std::vector<T>& pattern) {
  device.materialise(*tensor.buffer());
  Index filled = std::ssize(pattern) * size_of(tensor.dtype);
  device.copy(tensor.data(), pattern.data(), filled, Queue::compute);
  for (; filled < tensor.bytes(); filled *= 2) {
    device.copy(tensor.data() + filled, tensor.data(), std::min(filled, tensor.bytes() - filled),
                Queue::compute);
  }
  device.finish();
}

template <class T, class Formula>
void fill(Device& device, const Tensor& tensor, Formula formula) {
  std::vector<T> pattern(std::min(kPeriod, tensor.elements()));
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<T>(formula(i));
  fill_by_repeating(device, tensor, pattern);
}

Random draws(std::size_t operand) {
  return {0, Purpose::benchmark, 0, static_cast<Index>(operand)};
}

}  // namespace

Trial::Trial(Device& device, const KernelChoices& kernels, Mode mode)
    : device_(device), program_(device.backend(), "trial", kernels), tape_(program_, mode) {}

Trial::Trial(Device& device, const Recipe& recipe, const KernelChoices& kernels, Mode mode)
    : Trial(device, kernels, mode) {
  trace(recipe);
  executor_.emplace(device, std::move(program_), ExecutorOptions{.graphs = false});
  for (const auto& step : once_allocated_) step();
}

std::vector<Choice> Trial::choices(Device& device, const Recipe& recipe, Mode mode) {
  Trial trial(device, KernelChoices{}, mode);
  trial.trace(recipe);
  return trial.program_.choices();
}

void Trial::trace(const Recipe& recipe) {
  recipe(*this);
  tape_.backward();
  for (const auto& step : after_backward_) step();
}

Tensor Trial::random(Shape shape, DType dtype, float deviation, float mean) {
  Tensor tensor = Tensor::persistent(dtype, shape);
  randomise(tensor, deviation, mean);
  return tensor;
}

void Trial::randomise(const Tensor& tensor, float deviation, float mean) {
  once_allocated_.emplace_back([=, this, random = draws(once_allocated_.size())] {
    std::vector<float> normals(std::min(kPeriod, tensor.elements()));
    random.fill_normal(normals, deviation);
    const auto bf16_bits = [&](std::size_t i) {
      return std::bit_cast<std::uint32_t>(mean + normals[i]) >> 16;
    };
    if (tensor.dtype == DType::bf16) return fill<std::uint16_t>(device_, tensor, bf16_bits);
    fill<std::uint32_t>(device_, tensor, [&](std::size_t i) { return bf16_bits(i) << 16; });
  });
}

Tensor Trial::counts(Shape shape, DType dtype, Index end) {
  Tensor tensor = Tensor::persistent(dtype, shape);
  once_allocated_.emplace_back([=, this, random = draws(once_allocated_.size())] {
    const auto count = [&](std::size_t i) { return random.words(i).a % end; };
    dtype == DType::u8    ? fill<std::uint8_t>(device_, tensor, count)
    : dtype == DType::i32 ? fill<std::int32_t>(device_, tensor, count)
                          : fill<std::int64_t>(device_, tensor, count);
  });
  return tensor;
}

Var Trial::input(const std::string& name, Shape shape, double gradient_limit) {
  Var var = tape_.result(random(shape, compute_dtype(backend())));
  if (!tape_.training()) return var;
  after_backward_.emplace_back([=, this] { result("d_" + name, var.gradient(), gradient_limit); });
  return var;
}

Weight Trial::weight(Index rows, Index cols, double gradient_limit) {
  const Shape shape{1, round_up(rows, kTile), round_up(cols, kTile)};
  Weight made{{rows, cols}, "weight"};
  made.compute = random(shape, compute_dtype(backend()), inverse_sqrt(static_cast<float>(cols)));
  made.gradient = Tensor::persistent(DType::f32, shape);
  if (tape_.training()) result("d_weight", made.gradient, gradient_limit);
  return made;
}

void Trial::output(const Var& value, double limit) {
  result("y", value.value(), limit);
  value.give_gradient(random(value.value().shape(), value.value().dtype));
}

void Trial::result(std::string name, const Tensor& tensor, double limit) {
  tensor.buffer()->persistent = true;
  results_.push_back({std::move(name), tensor, limit});
}

const Optimizer& Trial::update(const Parameters& parameters, const OptimizerConfig& config,
                               const Optimizer::Norms& squared) {
  auto& inbox = own<Inbox>();
  const Optimizer& optimizer = own<Optimizer>(parameters, config, inbox);
  optimizer.trace(program_, squared);
  randomise(parameters.gradients());
  once_allocated_.emplace_back([&, this] {
    optimizer.stage(device_, 1);
    inbox.send(device_);
  });
  return optimizer;
}

std::vector<float> Trial::values(const Tensor& tensor) const {
  if (tensor.dtype == DType::f32) return device_.download<float>(tensor);
  const std::vector<std::uint16_t> narrow = device_.download<std::uint16_t>(tensor);
  std::vector<float> wide(narrow.size());
  std::ranges::transform(narrow, wide.begin(),
                         [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  return wide;
}

Trial::Values Trial::all_values() const {
  Values all;
  for (const Result& one : results_) all.push_back(values(one.tensor));
  return all;
}

Trials rotation(Device& device, const Trial::Recipe& recipe, const KernelChoices& kernels,
                Turn turn) {
  // More would only time launches so small that they are in the cache in training too.
  const Index most = simulated(device) ? 2 : 64;
  Trials trials;
  trials.push_back(std::make_unique<Trial>(device, recipe, kernels));
  if (trials[0]->launches().empty()) return trials;
  const Index bytes = turn == Turn::trial
                          ? trials[0]->executor().memory_bytes()
                          : std::ranges::max(trials[0]->launches(), {}, &Launch::bytes).bytes();
  const Index count = std::min(ceil_div(4 * device.cache_bytes(), bytes), most);
  while (std::ssize(trials) < count)
    trials.push_back(std::make_unique<Trial>(device, recipe, kernels));
  return trials;
}

}  // namespace dither
