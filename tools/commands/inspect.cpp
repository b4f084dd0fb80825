#include "data/inspection.h"
#include "tools/commands/command.h"
#include "tools/output/data_figures.h"
#include "tools/output/data_progress.h"
#include "tools/runs/run_figures.h"
#include "tools/settings/data_settings.h"
#include "tools/settings/settings.h"

namespace dither {
namespace {

class Inspect final : public Command {
 public:
  Description describe() const override {
    return {"inspect", "Show what a data set, a checkpoint or a run holds.",
            "dither inspect imagenet/ --preview grid.png", "path"};
  }

  Flags flags() override {
    return Flags{path_flag("path", data_.path, "Any source of images, a weights file, or a run"),
                 result_file_flag("preview", preview_, "Write a PNG grid of training images"),
                 result_file_flag("export", export_,
                                  "Write the training split's crops and labels, as safetensors"),
                 image_size_flag(image_size_, "Of the crops; by default a pack's, or 256")} +
           data_flags(data_) + output_.flags();
  }

  int run(const FlagValues&) override {
    for (const std::string& result : {preview_, export_, output_.out}) {
      std::error_code absent;
      require(!fs::equivalent(result, data_.path, absent) && !is_pack(result),
              "{} holds data, so it is not replaced", result);
    }
    const RunFolder folder(data_.path);
    const bool is_run = fs::exists(folder.config()) && fs::exists(folder.metrics());
    if (!is_run && (!looks_like_safetensors(data_.path) || is_pack(data_.path))) {
      inspect_data();
      return kSuccess;
    }
    require(preview_.empty() && export_.empty(),
            "--preview and --export are for images, and {} is {}", data_.path,
            is_run ? "a run" : "no pack");
    output_.print(is_run ? describe_run(folder) : describe_weights(SafetensorsFile(data_.path)));
    return kSuccess;
  }

 private:
  void inspect_data() {
    const Data data = open_data(data_, progress_observer());
    if (image_size_ == 0)
      image_size_ = data.cropped_to > 0 ? data.cropped_to : DitConfig().image_size;
    for (Dataset* split : {data.train.get(), data.validation.get()}) {
      if (split != nullptr) split->survey = survey_of(*split, progress_observer());
    }
    output_.print(describe_data(data, output_.json || !output_.out.empty()));
    std::fflush(stdout);

    require_usable(data, data_, image_size_);
    if (!preview_.empty()) write_png(preview_, preview_grid(*data.train, image_size_));
    if (!export_.empty()) export_images(*data.train, image_size_, export_, progress_observer());
  }

  DataSettings data_;
  Index image_size_ = 0;
  std::string preview_, export_;
  FigureOutput output_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace dither
