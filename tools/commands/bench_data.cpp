#include <sys/resource.h>

#include <ctime>

#include "data/loader.h"
#include "tools/cli/clock.h"
#include "tools/commands/command.h"
#include "tools/measure/bench.h"
#include "tools/output/data_progress.h"
#include "tools/settings/data_settings.h"
#include "tools/settings/settings.h"

namespace dither {
namespace {

Index peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss << 10;
}

class BenchData final : public Command {
 public:
  Description describe() const override {
    return {"bench data", "Time the loader, from files to batches in the host's memory.",
            "dither bench data --data imagenet.safetensors"};
  }

  Flags flags() override {
    return Flags{path_flag("data", data_.path, "Any source of images"),
                 image_size_flag(image_size_, "Side of an image, in pixels"),
                 integer_flag("batch-size", batch_size_, 1, kMaxBatch, "Images in a batch"),
                 repeats_flag(repeats_)} +
           data_flags(data_) + output_.flags();
  }

  int run(const FlagValues&) override {
    require(!data_.path.empty(), "bench data needs --data");
    const Clock::time_point start = Clock::now();
    const Data data = open_data(data_, progress_observer());
    require_usable(data, data_, image_size_);
    const double open_seconds = seconds_since(start);

    const LoaderOptions options{.stride = batch_size_, .max_unreadable = data_.max_unreadable};
    const auto warn = [](const std::string& warning) { fmt::print(stderr, "{}\n", warning); };
    Loader loader(*data.train, image_size_, 0, warn, options);
    std::vector<std::uint8_t> images(batch_size_ * 3 * image_size_ * image_size_);
    std::vector<std::int32_t> labels(batch_size_);
    Index batches = 0;
    const auto load = [&](Index count) {
      for (Index i = 0; i < count; ++i) loader.load(batches++ * batch_size_, images, labels);
    };
    load(1);
    const double start_seconds = seconds_since(start);
    load(kWarmUps);

    const Clock::time_point before = Clock::now();
    const std::clock_t processor_before = std::clock();
    load(repeats_);
    const double seconds = seconds_since(before);
    const double core_seconds =
        static_cast<double>(std::clock() - processor_before) / CLOCKS_PER_SEC;
    const auto count = static_cast<double>(repeats_ * batch_size_);
    output_.print({{"images", data.train->size()},
                   {"threads", options.threads},
                   {"open_seconds", open_seconds},
                   {"first_batch_seconds", start_seconds},
                   {"batch_ms", 1e3 * seconds / static_cast<double>(repeats_)},
                   {"images_per_second", count / seconds},
                   {"images_per_core_second", count / core_seconds},
                   {"peak_memory_bytes", peak_resident_bytes()}});
    return kSuccess;
  }

 private:
  DataSettings data_;
  Index image_size_ = DitConfig().image_size;
  Index batch_size_ = StepSettings().batch_size;
  Index repeats_ = 50;
  FigureOutput output_;
};

}  // namespace

std::unique_ptr<Command> bench_data_command() { return std::make_unique<BenchData>(); }

}  // namespace dither
