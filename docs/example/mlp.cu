// A perceptron with an op of its own learns y = x² with Muon, on a GPU or else on the CPU.
#include "engine/executor.h"
#include "engine/launches.h"
#include "engine/ops/ops.h"
#include "kernels/core/random.h"
#include "optim/optimizer.h"
using namespace dither;

// A kernel is a struct of arguments, and a run() for each device. This one takes dense tensors.
struct ReluTimes {
  static constexpr const char* kName = "relu_times";
  In x, factor;
  Out result;
  float scale;

  template <class T>
  DITHER_PORTABLE void compute(Index i) const {
    result.at<T>()[i] = scale * fmaxf(x.at<T>()[i], 0) * static_cast<float>(factor.at<T>()[i]);
  }
};
void run(const Cpu&, const ReluTimes& args) {
  for (Index i = 0; i < args.x.elements(); ++i) args.compute<float>(i);
}
#ifdef DITHER_CUDA
#include "kernels/core/launch.cuh"
__global__ void relu_times(DITHER_ARGS ReluTimes args) {
  const Index i = Index{blockIdx.x} * kBlock + threadIdx.x;
  if (i < args.x.elements()) args.compute<bf16>(i);
}
void run(const Cuda& cuda, const ReluTimes& args) {
  launch_packs<1>(cuda, relu_times, args, args.x);
}
#endif

// y = max(x, 0)². An op appends its forward launch, and leaves its backward one on the tape.
Var squared_relu(const Var& x) {
  Program& program = x.tape().program();
  const auto append = [x, &program](Tensor factor, Tensor result, float scale) {
    program.add([=](Binder& b) {
      return ReluTimes{b.read(x.value()), b.read(factor), b.write(result), scale};
    });
  };
  const Var y = x.tape().result(program.activation(x.value().shape()));
  append(x.value(), y.value(), 1);
  x.tape().on_backward([=] { append(y.gradient(), x.gradient_to_write(), 2); });
  return y;
}

int main() {
  const auto device = usable_gpus().empty() ? open_cpu() : open_cuda();
  std::printf("device: %s\n", device->name().c_str());
  Parameters weights(device->backend());
  const Weight in = weights.add("in", {256, 16}),
               middle = weights.add("mid", {256, 256, Role::core});
  const Weight out = weights.add("out", {.rows = 16, .cols = 256, .deviation = 0});
  Inbox inbox;  // what the host sends for each step
  const Tensor x = inbox.add(DType::f32, {1, 128, 16}), y = inbox.add(DType::f32, x.shape());
  const Tensor mean = Tensor::constant({}, [=] { return std::vector{1.0F / x.elements()}; });
  const Tensor loss = Tensor::persistent(DType::f32, {});
  const Optimizer optimizer(weights, {.adam_rate = 3e-3, .muon = true, .muon_rate = 0.01}, inbox);

  Program program(device->backend());  // one step, traced once
  Tape tape(program);
  const Tensor input = program.activation(x.shape());
  copy(program, x, input);
  const Var hidden = squared_relu(linear(silu(linear(tape.constant(input), in)), middle));
  squared_error(linear(hidden, out), y, mean, loss);
  tape.backward();
  optimizer.trace(program);

  const Executor executor(*device, std::move(program));
  weights.initialise(*device, /*seed=*/0);
  for (Index step = 1; step <= 300; ++step) {
    const auto xs = inbox.stage<float>(*device, x), ys = inbox.stage<float>(*device, y);
    Random{.step = step}.fill_normal(xs);
    for (std::size_t i = 0; i < xs.size(); ++i) ys[i] = xs[i] * xs[i];
    optimizer.stage(*device, step);
    inbox.send(*device);
    executor.run();
    if (step % 50 == 1)
      std::printf("step %ld: loss %.4f\n", step, device->download<float>(loss)[0]);
  }
}
