#include "tools/commands/command.h"
#include "tools/output/data_figures.h"
#include "tools/output/data_progress.h"
#include "tools/settings/data_settings.h"

namespace dither {
namespace {

class Prepare final : public Command {
 public:
  Description describe() const override {
    return {"prepare",
            "Turn any source of images into one pack, which training starts from at once.",
            "dither prepare imagenet/ --out imagenet.safetensors", "source"};
  }

  Flags flags() override {
    return Flags{path_flag("source", data_.path, "Folders, archives, shards, IDX files or a pack"),
                 path_flag("out", out_, "The pack"),
                 image_size_flag(options_.image_size,
                                 "Store crops of this size; by default, each file as it is"),
                 integer_flag("jpeg-quality", options_.jpeg_quality, 1, 100,
                              "Store the crops as JPEG, which loses detail; by default, as pixels"),
                 toggle_flag("json", output_.json, "Print JSON")} +
           data_flags(data_);
  }

  int run(const FlagValues&) override {
    require(!out_.empty(), "prepare needs --out");
    require(options_.jpeg_quality == 0 || options_.image_size > 0,
            "--jpeg-quality is for crops, so it needs --image-size");
    prepare(data_, out_, options_, progress_observer());
    output_.print(describe_data(open_pack(out_), output_.json));
    return kSuccess;
  }

 private:
  DataSettings data_;
  PackOptions options_;
  std::string out_;
  FigureOutput output_;
};

}  // namespace

std::unique_ptr<Command> prepare_command() { return std::make_unique<Prepare>(); }

}  // namespace dither
