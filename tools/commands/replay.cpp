#include <algorithm>

#include "kernels/core/error.h"
#include "models/patchify.h"
#include "models/sampler.h"
#include "tools/cluster/collect.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/runs/checkpoint.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

// The batches of a case, step after step.
struct Batches {
  Index steps, size;
  std::vector<std::uint8_t> images;
  std::vector<float> noise, t;
  std::vector<std::int32_t> labels;

  // This rank's share.
  template <class T>
  std::span<const T> of_step(const std::vector<T>& all, Index step) const {
    const Index per_image = std::ssize(all) / (steps * size);
    const Share own = team().ranks().share_of(size);
    return std::span(all).subspan(((step - 1) * size + own.first) * per_image,
                                  own.count * per_image);
  }
};

Batches read_batches(const SafetensorsFile& file, Index steps, Index size, const DitConfig& model) {
  const Dimensions pixels{steps, size, 3, model.image_size, model.image_size};
  Batches batches{steps, size, file.read<std::uint8_t>("batch.images", pixels),
                  file.read<float>("batch.noise", pixels),
                  file.read<float>("batch.t", {steps, size})};
  for (const Index label : file.read<Index>("batch.labels", {steps, size})) {
    model.require_label(label);
    batches.labels.push_back(static_cast<std::int32_t>(label));
  }
  return batches;
}

class Replay final : public Command {
 public:
  Description describe() const override {
    return {"replay", "Run training steps on given weights and batches, and write every number.",
            "dither replay case.safetensors --out result.safetensors --heads 2 --layers 2", "case",
            true};
  }

  Flags flags() override {
    return Flags{path_flag("case", case_, "Weights and batches, as safetensors"),
                 path_flag("out", out_, "Where the results go, as safetensors"),
                 integer_flag("steps", steps_, 1, kMaxSteps, "By default, as many as the case has"),
                 sample_steps_flag(sample_steps_)} +
           step_flags(settings_);
  }

  int run(const FlagValues& given) override {
    require(!out_.empty(), "replay needs --out");
    const DitConfig& model = settings_.model;
    validate(model);
    const SafetensorsFile file(case_);
    require(!fs::exists(out_) || !fs::equivalent(out_, case_), "--out would overwrite the case");
    const Dimensions& rows = file.dimensions("batch.t");
    require(rows.size() == 2 && rows[0] > 0 && rows[1] > 0, "{}: batch.t should be [steps, batch]",
            case_);
    if (!given.contains("steps")) steps_ = rows[0];
    if (!given.contains("batch-size")) settings_.batch_size = rows[1];
    settings_.optimizer.schedule.end_by_default_at(steps_);
    const Batches batches = read_batches(file, steps_, settings_.batch_size, model);

    const std::unique_ptr<Device> device = open_device(settings_.device);
    const Index most = std::max<Index>(own().count, 1);
    const FlowProbes probes{Tensor::persistent(DType::f32, model.grid().shape(most)),
                            Tensor::persistent(DType::f32, model.grid().shape(most))};
    Trainer trainer(*device, settings_, probes);
    load_model(file, *device, trainer.model());

    const KernelChoices sampling = choose_sampling_kernels(*device, settings_.device, model, most);
    SafetensorsWriter result;
    add_images(result, "sample", [&] {
      Sampler sampler(*device, trainer.model(), most, settings_.device.executor, sampling);
      return sampler.sample(batches.of_step(batches.noise, 1), batches.of_step(batches.labels, 1),
                            sample_steps_);
    });
    train(trainer, batches, probes, result);
    const Parameters& parameters = trainer.model().parameters();
    write_collected(*device, parameters.stored("", parameters.masters()), std::move(result), out_);
    return kSuccess;
  }

 private:
  Share own() const { return team().ranks().share_of(settings_.batch_size); }

  // `make` gives this rank's.
  void add_images(SafetensorsWriter& result, const char* name,
                  const std::function<std::vector<float>()>& make) const {
    std::vector<float> mine = own().count > 0 ? make() : std::vector<float>{};
    std::vector<float> all;
    for (int rank = 0; rank < team().ranks().count; ++rank) {
      const std::vector<float> part = team().fetch(rank, [&] { return mine; });
      all.insert(all.end(), part.begin(), part.end());
    }
    result.add(name,
               {settings_.batch_size, 3, settings_.model.image_size, settings_.model.image_size},
               all);
  }

  void train(Trainer& trainer, const Batches& batches, const FlowProbes& probes,
             SafetensorsWriter& result) const {
    Device& device = trainer.device();
    const Parameters& parameters = trainer.model().parameters();
    const PatchGrid grid = settings_.model.grid();
    std::vector<float> losses, norms;
    std::map<std::string, std::vector<float>> updates;
    for (Index step = 1; step <= steps_; ++step) {
      trainer.send_batch(step, [&](const FlowBatch& batch) {
        device.upload(probes.noise, to_patches(batches.of_step(batches.noise, step), grid));
        std::ranges::copy(batches.of_step(batches.images, step), batch.images.begin());
        std::ranges::copy(batches.of_step(batches.labels, step), batch.labels.begin());
        std::ranges::copy(batches.of_step(batches.t, step), batch.t.begin());
        std::ranges::fill(batch.flips, 0);
      });
      trainer.start_step();
      const StepResult outcome = trainer.finish_step();
      losses.push_back(outcome.loss);
      norms.push_back(outcome.gradient_norm);
      for (const auto& [name, norm] : outcome.update_norms) updates[name].push_back(norm);
      if (step > 1) continue;
      add_images(result, "prediction",
                 [&] { return to_images(device.download<float>(probes.prediction), grid); });
      for (const StoredTensor& gradient : parameters.stored("grad.", parameters.gradients())) {
        result.add(gradient.name, {gradient.rows, gradient.cols}, collect(device, gradient));
      }
    }
    result.add("loss", {steps_}, losses);
    result.add("grad_norm", {steps_}, norms);
    for (const auto& [name, values] : updates) result.add("update_norm." + name, {steps_}, values);
  }

  std::string case_, out_;
  Index steps_ = 0;
  Index sample_steps_ = kDefaultSampleSteps;
  StepSettings settings_;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<Replay>(); }

}  // namespace dither
