#include "tools/evaluation/fid.h"

#include <algorithm>

#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/settings/data_settings.h"

namespace dither {
namespace {

class Fid final : public Command {
 public:
  Description describe() const override {
    return {"fid", "Compute FID between two sets of images, or their statistics.",
            "dither fid samples.npz reference.npz --inception inception.safetensors", "sides",
            true};
  }

  Flags flags() override {
    Flags reading = data_flags(data_);
    std::erase_if(reading, [](const Flag& flag) { return flag.placeholder == "PATH"; });
    return Flags{text_flag("sides", sides_, "PATH...",
                           "Two sources of images or .npz files. The second is the reference"),
                 image_size_flag(image_size_, "Crop images to this side first, as training does"),
                 result_file_flag("save-statistics", saved_,
                                  "Write the reference's statistics to this .npz file")} +
           settings_.flags() + reading + output_.flags() + device_flags(device_);
  }

  int run(const FlagValues&) override {
    require(saved_.empty() || !fs::exists(saved_), "{} exists already", saved_);
    const std::size_t between = sides_.find('\0');
    require(std::ranges::count(sides_, '\0') == 1,
            "fid takes two paths: the images, and their reference");
    FidSide images = open(sides_.substr(0, between)), reference = open(sides_.substr(between + 1));
    const FidProtocol protocol = choose_protocol(settings_, {&images, &reference});
    if (images.needs_inception() || reference.needs_inception()) {
      require(!settings_.inception.empty(),
              "FID of images needs --inception; tools/fetch_inception.py makes that file");
      const std::unique_ptr<Device> device = open_device(device_);
      const FeatureExtractor extractor(*device, settings_.inception, protocol, device_.executor);
      reference.measure(extractor, FidSide::Cache::yes);
      images.measure(extractor, FidSide::Cache::no);
    }
    if (!saved_.empty() && team().first()) write_statistics(saved_, reference.statistics());
    output_.print(fid_figures(images.statistics(), reference.statistics(), protocol));
    return kSuccess;
  }

 private:
  FidSide open(const std::string& path) const {
    DataSettings settings = data_;
    settings.path = path;
    return {settings, image_size_};
  }

  std::string sides_, saved_;
  Index image_size_ = 0;
  DataSettings data_;
  FidSettings settings_;
  FigureOutput output_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> fid_command() { return std::make_unique<Fid>(); }

}  // namespace dither
