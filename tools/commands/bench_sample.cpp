#include "kernels/core/random.h"
#include "models/sampler.h"
#include "tools/commands/command.h"
#include "tools/evaluation/samples.h"
#include "tools/measure/profile.h"
#include "tools/measure/tally.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

class BenchSample final : public Command {
 public:
  Description describe() const override {
    return {"bench sample", "Time the sampler, from noise on the host to images on the host.",
            "dither bench sample --heads 2 --batch-size 256"};
  }

  Flags flags() override {
    return Flags{repeats_flag(repeats_), trace_flag(trace_),
                 integer_flag("batch-size", batch_size_, 1, kMaxBatch, "Samples at once"),
                 sample_steps_flag(steps_)} +
           output_.flags() + model_flags(model_) + device_flags(device_);
  }

  int run(const FlagValues&) override {
    validate(model_);
    const std::unique_ptr<Device> device = open_device(device_);
    const Roofline ceilings = measure_ceilings(*device);
    const Dit model(model_, device->backend());
    Sampler sampler(*device, model, batch_size_, device_.executor,
                    choose_sampling_kernels(*device, device_, model_, batch_size_));
    const Program& program = sampler.executor().program();
    warn_if_slow(*device, program, repeats_ * steps_);
    model.parameters().initialise(*device, 0, Parameters::Zeros::replace);

    const Timings timings = time_batches(*device, sampler);
    Total step;
    for (const Launch& launch : program.launches()) step.add(launch, ceilings);
    const double step_ms = timings.median() / static_cast<double>(steps_);
    const Profile profile(*device, sampler.executor(), repeats_);
    Figures figures = describe_device(*device, ceilings);
    figures.update(spread("batch_ms", timings));
    figures.update(
        {{"euler_step_ms", step_ms},
         {"euler_step_floor_ms", step.floor_ms},
         {"images_per_second", 1e3 * static_cast<double>(batch_size_) / timings.median()},
         {"tflops_per_second", step.flops / step_ms / 1e9},
         {"planned_memory_bytes", sampler.executor().memory_bytes()},
         {"launches", profile.rows(ceilings)}});
    output_.print(figures);
    if (!trace_.empty()) profile.write_trace(trace_);
    return kSuccess;
  }

 private:
  Timings time_batches(Device& device, Sampler& sampler) const {
    const Random random{0, Purpose::benchmark};
    std::vector<float> noise(batch_size_ * model_.grid().image_values());
    random.fill_normal(noise);
    std::vector<std::int32_t> labels(batch_size_);
    for (std::uint32_t i = 0; i < labels.size(); ++i)
      labels[i] = static_cast<std::int32_t>(random.words(i).a % model_.classes);

    sampler.sample(noise, labels, kWarmUps);
    const auto start = device.make_event();
    const auto end = device.make_event();
    Timings timings;
    for (Index i = 0; i < repeats_; ++i) {
      start->record(Queue::compute);
      sampler.sample(noise, labels, steps_);
      end->record(Queue::compute);
      end->wait();
      timings.add(*start, *end);
    }
    return timings;
  }

  Index repeats_ = 3;
  std::string trace_;
  FigureOutput output_;
  Index batch_size_ = kDefaultSampleBatch, steps_ = kDefaultSampleSteps;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> bench_sample_command() { return std::make_unique<BenchSample>(); }

}  // namespace dither
