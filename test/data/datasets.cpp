#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "data/loader.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

// Each image's label, and its number in pattern().
using Contents = std::vector<std::pair<int, int>>;

Contents contents(const std::string& path) {
  const std::unique_ptr<Dataset> dataset = open_dataset(path);
  Contents all;
  for (Index i = 0; i < dataset->size(); ++i)
    all.emplace_back(dataset->label(i), dataset->read(i).pixels[1]);
  return all;
}

void write_images(const Scratch& scratch, const std::vector<std::string>& names) {
  int number = 0;
  for (const std::string& name : names) write_png(scratch / name, pattern(4, 4, number++));
}

bool refused(const std::string& path, const std::string& words) {
  const std::string error = error_of([&] { open_dataset(path); });
  UNSCOPED_INFO(error);
  return error.find(words) != std::string::npos;
}

TEST_CASE("class folders are numbered in sorted order, whatever else lies about", "[host]") {
  const Scratch scratch;
  write_images(scratch,
               {"train/zebra/1.JPEG", "train/ant/b.png", "train/ant/a", "train/cat é/more/x.png",
                "val/ant/v.png", "train/ant/._a.png", "train/.cache/t.png"});
  for (const char* stray :
       {"train/README", "train/ant/Thumbs.db", "train/ant/.DS_Store", "train/notes/BM.txt"}) {
    write_file(scratch / stray, "BM is not an image");
  }
  const Contents expected{{0, 2}, {0, 1}, {1, 3}, {2, 0}};
  CHECK(contents(scratch / "") == expected);
  CHECK(contents(scratch / "train/") == expected);
}

TEST_CASE("a class named train is not taken for a split", "[host]") {
  const Scratch scratch;
  write_images(scratch,
               {"cifar/train/tank/a.png", "cifar/train/train/b.png", "mnist/Training/0/a.png",
                "mnist/Testing/0/a.png", "flat/train/a.png", "flat/val/b.png"});
  CHECK(contents(scratch / "cifar") == Contents{{0, 0}, {1, 1}});
  CHECK(contents(scratch / "cifar/train") == Contents{{0, 0}, {1, 1}});
  CHECK(contents(scratch / "mnist") == Contents{{0, 2}});
  CHECK(contents(scratch / "flat") == Contents{{0, 4}});
}

TEST_CASE("a flat folder is one class, unless WordNet ids lead the names", "[host]") {
  const Scratch scratch;
  write_images(scratch, {"plain/IMG_2.png", "plain/DSC_1.png", "ids/n02000000_1.JPEG",
                         "ids/n01440764_7.JPEG", "ids/n02000000_0.JPEG"});
  CHECK(contents(scratch / "plain") == Contents{{0, 1}, {0, 0}});
  CHECK(contents(scratch / "ids") == Contents{{0, 3}, {1, 4}, {1, 2}});
  write_png(scratch / "ids/other.png", pattern(4, 4));
  CHECK(refused(scratch / "ids", "other.png has no class"));
}

TEST_CASE("IDX files are read plain or gzipped, and the training split is chosen", "[host]") {
  const Scratch scratch;
  write_file(scratch / "train-images-idx3-ubyte", idx_file({2, 1, 3}, "abcdef"));
  write_file(scratch / "train-labels-idx1-ubyte", idx_file({2}, "\4\1"));
  write_file(scratch / "t10k-images-idx3-ubyte", idx_file({1, 1, 1}, "z"));
  const Contents expected{{4, 'a'}, {1, 'd'}};
  CHECK(contents(scratch / "") == expected);
  CHECK(open_dataset(scratch / "")->classes() == 5);
  CHECK(open_dataset(scratch / "")->read(0).width == 3);
  REQUIRE(shell(fmt::format("gzip {}train-*", scratch / "")).status == 0);
  CHECK(contents(scratch / "train-images-idx3-ubyte.gz") == expected);
}

TEST_CASE("data that makes no sense is refused by name", "[host]") {
  const Scratch scratch;
  CHECK(refused(scratch / "missing", "missing does not exist"));
  CHECK(refused(scratch / "", "holds no JPEG"));
  write_images(scratch, {"mixed/a.png", "mixed/class/b.png"});
  CHECK(refused(scratch / "mixed", "both images"));
  CHECK(refused(scratch / "mixed/a.png", "neither a folder nor an IDX file"));

  const std::string images = scratch / "train-images-idx3-ubyte";
  write_file(images, idx_file({2, 1, 1}, "ab"));
  CHECK(refused(images, "has no train-labels-idx1-ubyte beside it"));
  write_file(scratch / "train-labels-idx1-ubyte", idx_file({3}, "abc"));
  CHECK(refused(images, "has 2 images, but 3 labels"));
  write_file(images, idx_file({INT32_MAX, INT32_MAX, INT32_MAX}, "ab"));
  CHECK(refused(images, "cut short"));
  write_file(images, "<html>");
  CHECK(refused(images, "not an IDX file"));
}

// Seven images, each in a class of its own.
struct SevenImages {
  SevenImages() {
    for (int i = 0; i < 7; ++i) write_png(scratch / fmt::format("{}/x.png", i), pattern(4, 4, i));
    dataset = open_dataset(scratch / "");
  }

  std::vector<std::int32_t> labels(std::uint64_t seed, Index first_step, Index last_step) {
    Loader loader(*dataset, 4, seed, [&](const std::string& text) { warnings.push_back(text); });
    std::vector<std::int32_t> all;
    for (Index step = first_step; step <= last_step; ++step) {
      std::vector<std::uint8_t> images(3UL * 48);
      std::vector<std::int32_t> batch(3);
      loader.load((step - 1) * std::ssize(batch), images, batch);
      for (std::size_t i = 0; i < 3; ++i) {
        // The green plane, at x = 2 and y = 1.
        CHECK(images[48 * i + 16 + 6] == pattern(4, 4, batch[i]).at(2, 1)[1]);
      }
      all.insert(all.end(), batch.begin(), batch.end());
    }
    return all;
  }

  Scratch scratch;
  std::unique_ptr<Dataset> dataset;
  std::vector<std::string> warnings;
};

TEST_CASE("each epoch is a new shuffle of all images, and any step can come first", "[host]") {
  SevenImages data;
  const std::vector<std::int32_t> all = data.labels(0, 1, 7);
  const std::vector<std::int32_t> each{0, 1, 2, 3, 4, 5, 6};
  for (const int epoch : {0, 7, 14})
    CHECK(std::is_permutation(each.begin(), each.end(), &all[epoch]));
  CHECK(!std::equal(&all[0], &all[7], &all[7]));
  CHECK(data.labels(0, 5, 7) == std::vector(all.begin() + 12, all.end()));
  CHECK(data.labels(1, 1, 7) != all);
  CHECK(data.warnings.empty());
}

TEST_CASE("an unreadable image is reported once and replaced", "[host]") {
  SevenImages data;
  write_file(data.scratch / "3/x.png", "");
  const std::vector<std::int32_t> all = data.labels(0, 1, 7);
  CHECK(std::count(all.begin(), all.end(), 3) == 0);
  REQUIRE(data.warnings.size() == 1);
  CHECK(data.warnings[0].ends_with("3/x.png: not a JPEG, PNG, WebP, BMP or GIF image"));

  for (int i = 0; i < 7; ++i) fs::remove(data.scratch / fmt::format("{}/x.png", i));
  CHECK(
      error_of([&] { data.labels(0, 1, 1); }).starts_with("32 images in a row could not be read"));
}

}  // namespace
}  // namespace dither::test
