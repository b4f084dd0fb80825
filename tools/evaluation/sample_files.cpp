#include "tools/evaluation/sample_files.h"

#include <algorithm>

#include "tools/cluster/team.h"
#include "tools/evaluation/dealing.h"
#include "tools/evaluation/npz.h"

namespace dither {
namespace {

std::string raw_pixels(const Image& image) { return {image.pixels.begin(), image.pixels.end()}; }

struct SampleFiles {
  const Inference& inference;
  const SamplerSettings& settings;
  const SampleSet& set;
  const fs::path& out;
  Index size = inference.model.config().image_size;

  // Each rank encodes what it has drawn.
  void generate(std::string (*encode)(const Image&),
                const std::function<void(Index, const std::string&)>& take) const {
    SampleDrawer drawer(inference, settings, set);
    const auto make = [&](Share share) {
      Items items;
      for (const Image& image : drawer.draw(share)) items.push_back(encode(image));
      return items;
    };
    deal_out("samples", set.count, inference.batch_size, make, take);
  }

  fs::path make_parent() const {
    fs::path parent = fs::absolute(out).parent_path();
    fs::create_directories(parent);
    return parent;
  }

  void write_folder() const {
    require(!out.has_extension() || fs::is_directory(out),
            "--out {} should end in .png for a grid, or .npz, or name a folder", out.string());
    if (team().first()) fs::create_directories(out);
    generate(encode_png, [&](Index i, const std::string& png) {
      write_file(out / fmt::format("{:06}-class-{}.png", i, set.label(i)), png);
    });
  }

  void write_grid() const {
    const Index columns =
        set.columns > 0 ? set.columns : std::lround(std::ceil(std::sqrt(set.count)));
    const Index rows = ceil_div(set.count, columns);
    require(columns * rows <= kMaxPixels / (size * size),
            "{} samples are too many for one picture; name a folder with --out", set.count);
    if (team().first()) make_parent();
    Image grid(columns * size, team().first() ? rows * size : 0);
    generate(raw_pixels,
             [&](Index i, const std::string& pixels) { grid.set_tile(i, size, as_bytes(pixels)); });
    if (team().first()) write_png(out, grid);
  }

  void write_npz() const {
    if (!team().first()) return generate(raw_pixels, {});
    const auto needed = static_cast<double>(set.count * 3 * size * size);
    const double available = free_disk_bytes(make_parent());
    require(needed <= available, "{} needs {:.3g} GB, and its disk has {:.3g}", out.string(),
            needed / 1e9, available / 1e9);
    NpzWriter writer(out);
    writer.begin("arr_0", "|u1", {set.count, size, size, 3});
    generate(raw_pixels, [&](Index, const std::string& pixels) { writer.write(pixels); });
    std::vector<Index> labels(set.count);
    for (Index i = 0; i < set.count; ++i) labels[i] = set.label(i);
    writer.add("arr_1", "<i8", {set.count}, labels);
    writer.commit();
  }
};

}  // namespace

void write_samples(const Inference& inference, const SamplerSettings& settings,
                   const SampleSet& set, const fs::path& out) {
  const SampleFiles files{inference, settings, set, out};
  if (out.extension() == ".png") return files.write_grid();
  if (out.extension() == ".npz" && !fs::is_directory(out)) return files.write_npz();
  files.write_folder();
}

}  // namespace dither
