#include "data/loader.h"

#include <algorithm>
#include <numeric>

#include "kernels/core/random.h"
#include "test/data/support.h"

namespace dither::test {
namespace {

// Each image is in a class of its own.
struct Numbered final : Dataset {
  explicit Numbered(int count) {
    labels = {std::vector<std::int32_t>(count), {count}};
    std::iota(labels.values.begin(), labels.values.end(), 0);
  }

  std::string file(Index i) const override {
    return broken.contains(i) ? "" : encode_pnm(4, 4, pattern(4, 4, static_cast<int>(i)).pixels);
  }
  std::string name(Index i) const override { return fmt::format("image {}", i); }

  // Of batches of three that start at these places.
  std::vector<std::int32_t> load(const std::vector<Index>& places, LoaderOptions options = {},
                                 std::uint64_t seed = 0) {
    const auto warn = [&](const std::string& text) { warnings.push_back(text); };
    Loader loader(*this, 4, seed, warn, options);
    std::vector<std::int32_t> all;
    for (const Index place : places) {
      std::vector<std::uint8_t> images(3UL * 48);
      std::vector<std::int32_t> batch(3);
      loader.load(place, images, batch);
      for (std::size_t i = 0; i < 3; ++i) {
        // The green plane, at x = 2 and y = 1.
        CHECK(images[48 * i + 16 + 6] == pattern(4, 4, batch[i]).at(2, 1)[1]);
      }
      all.insert(all.end(), batch.begin(), batch.end());
    }
    return all;
  }

  std::set<Index> broken;
  std::vector<std::string> warnings;
};

std::vector<Index> steps(Index count) {
  std::vector<Index> places(count);
  for (Index i = 0; i < count; ++i) places[i] = 3 * i;
  return places;
}

TEST_CASE("each epoch is a new shuffle of all images, and any step can come first", "[host]") {
  Numbered data(7);
  const std::vector<std::int32_t> all = data.load(steps(7));
  for (const int epoch : {0, 7, 14})
    CHECK(std::is_permutation(&all[epoch], &all[epoch] + 7, data.labels.values.begin()));
  CHECK(!std::equal(&all[0], &all[7], &all[7]));
  CHECK(data.load({12, 15, 18}) == std::vector(all.begin() + 12, all.end()));
  CHECK(data.load(steps(7), {}, 1) != all);
  CHECK(data.warnings.empty());
}

// Stored runs depend on every draw.
TEST_CASE("the order is the plain shuffle that runs were stored with", "[host]") {
  const Index count = GENERATE(1, 2, 64, 65, 66, 1000);
  std::vector<Index> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  for (Index i = count - 1; i > 0; --i) {
    const Words words = philox({static_cast<std::uint32_t>(i), 0, /*epoch*/ 2, /*purpose*/ 1}, 5);
    std::swap(expected[i], expected[(std::uint64_t{words.a} << 32 | words.b) % (i + 1)]);
  }
  Order order(count, 5);
  std::vector<Index> found(count);
  for (Index i = 0; i < count; ++i) found[i] = order.image_at(2 * count + i);
  CHECK(found == expected);
  const Words words = philox({/*attempt*/ 3, 0, /*place*/ 9, /*purpose*/ 6}, 5);
  CHECK(order.substitute(9, 3) == Index((std::uint64_t{words.a} << 32 | words.b) % count));
}

TEST_CASE("threads and reading ahead change no batch, and no warning", "[host]") {
  const std::vector<Index> places{3, 9, 15, 21, 27, 33, 39, 0, 6, 1000, 1006, 1012};
  Numbered plain(20);
  plain.broken = {4, 11};
  Numbered ahead = plain;
  CHECK(ahead.load(places, {.stride = 6, .threads = GENERATE(1, 5)}) ==
        plain.load(places, {.threads = 1}));
  CHECK(ahead.warnings == plain.warnings);
}

TEST_CASE("an unreadable image is reported once and replaced, and many are an error", "[host]") {
  Numbered data(7);
  const std::vector<std::int32_t> whole = data.load(steps(7));
  data.broken = {3};
  const std::vector<std::int32_t> all = data.load(steps(7));
  for (std::size_t i = 0; i < all.size(); ++i) CHECK((whole[i] == 3) == (all[i] != whole[i]));
  CHECK(data.warnings ==
        std::vector<std::string>{"skipping image 3: not a JPEG, PNG, WebP, BMP or GIF image"});
  CHECK(holds(error_of([&] { data.load(steps(7), {.max_unreadable = 0}); }), "1 of 7 images"));

  data.broken = {3, 4};
  CHECK(holds(error_of([&] { data.load(steps(7)); }), "2 of 7 images cannot be read"));
  CHECK(data.load(steps(7), {.max_unreadable = 30}).size() == 21);
  data.broken = {0, 1, 2, 3, 4, 5, 6};
  CHECK(holds(error_of([&] { data.load({0}); }), "32 images in a row could not be read"));
}

TEST_CASE("one image in a hundred may be unreadable", "[host]") {
  const auto passes = [](Index unreadable, Index images) {
    const Skipped skipped{unreadable, {{"a", "b"}}};
    return error_of([&] { require_few_unreadable(skipped, images, kDefaultMaxUnreadable); })
        .empty();
  };
  CHECK(passes(10'000, 1'000'000));
  CHECK(!passes(10'001, 1'000'000));
  CHECK(passes(16, 100));
  CHECK(!passes(17, 100));
  CHECK(!passes(1, 1));
}

TEST_CASE("a container's quota limits the threads", "[host]") {
  const Sources here;
  here.write("half", "50000 100000\n");
  here.write("unlimited", "max 100000\n");
  CHECK(usable_cores(here / "half") == 1);
  CHECK(usable_cores(here / "unlimited") == usable_cores(here / "absent"));
}

TEST_CASE("a pipeline keeps the order, and holds few large jobs at once", "[host]") {
  Index taken = 0;
  Pipeline<Index> pipeline([&](Index result) { CHECK(result == taken++); });
  for (Index i = 0; i < 100; ++i) {
    pipeline.add(Index{8} << 20, [i] { return i; });
    CHECK(i - taken < Index{2} * usable_cores());
  }
  pipeline.finish();
  CHECK(taken == 100);
}

}  // namespace
}  // namespace dither::test
