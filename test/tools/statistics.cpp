#include <omp.h>

#include "test/support/rig.h"
#include "test/support/scratch.h"
#include "tools/evaluation/images.h"
#include "tools/evaluation/npz.h"
#include "tools/evaluation/statistics_file.h"

namespace dither::test {
namespace {

Statistics statistics_of(const Array& rows) {
  FeatureSums sums;
  for (auto row = rows.values.begin(); row != rows.values.end(); row += rows.cols)
    sums.add(std::vector<float>(row, row + rows.cols));
  return sums.finish();
}

TEST_CASE("the covariance counts every row, divides by n − 1 and survives a large mean", "[host]") {
  const Index count = GENERATE(2, 256, 600);
  const Array rows = normals({1, count, 3}, 1, DType::f32, 1, 1e6);
  const Statistics got = statistics_of(rows);
  const Array mean = tabulate({1, 1, 3}, [&](Index, Index, Index i) {
    double sum = 0;
    for (Index row = 0; row < count; ++row) sum += rows(0, row, i);
    return sum / static_cast<double>(count);
  });
  each_place({1, 3, 3}, [&](Index, Index i, Index j) {
    double sum = 0;
    for (Index row = 0; row < count; ++row)
      sum += (rows(0, row, i) - mean.values[i]) * (rows(0, row, j) - mean.values[j]);
    CHECK(std::abs(got.covariance[3 * i + j] - sum / static_cast<double>(count - 1)) < 1e-12);
    CHECK(std::abs(got.mean[i] - mean.values[i]) < 1e-9);
  });
  CHECK(got.count == count);
}

TEST_CASE("the Fréchet distance has its closed forms, at any rank", "[host]") {
  // In two dimensions, tr √M = √(tr M + 2 √det M).
  const Statistics one{{1, 2}, {2, 1, 1, 3}}, other{{0, 4}, {4, -1, -1, 1}};
  CHECK(std::abs(frechet_distance(one, other) - (5 + 10 - 2 * std::sqrt(9 + 2 * std::sqrt(15)))) <
        1e-12);

  // Fewer images than features. Doubling them gives |μ|² + tr Σ.
  Array rows = normals({1, 100, 2048}, 1, DType::f32);
  const Statistics few = statistics_of(rows);
  for (double& value : rows.values) value *= 2;
  double expected = 0;
  for (Index i = 0; i < 2048; ++i) expected += few.mean[i] * few.mean[i] + few.covariance[2049 * i];
  CHECK(std::abs(frechet_distance(few, statistics_of(rows)) / expected - 1) < 1e-10);
  CHECK(frechet_distance(few, few) < 1e-8);

  const Statistics constant = statistics_of(Array({1, 5, 2}, 1));
  CHECK(frechet_distance(constant, constant) == 0);
  CHECK(frechet_distance(constant, one) == 1 + 5);
  CHECK(error_of([] { statistics_of(Array({1, 1, 2})); }).find("at least 2") != std::string::npos);
}

TEST_CASE("the Fréchet distance has the same bits on any number of threads", "[host]") {
  const auto distance = [](int threads) {
    const int usual = omp_get_max_threads();
    omp_set_num_threads(threads);
    const double found = frechet_distance(statistics_of(normals({1, 300, 500}, 1, DType::f32)),
                                          statistics_of(normals({1, 700, 500}, 2, DType::f32)));
    CHECK(omp_get_max_threads() == threads);
    omp_set_num_threads(usual);
    return found;
  };
  CHECK(distance(1) == distance(GENERATE(2, 3)));
}

TEST_CASE("an .npz file gives back its images, or says what is wrong with it", "[host]") {
  const Scratch here;
  const std::string path = here / "images.npz";
  const auto write = [&](const std::string& name, const std::string& type,
                         const Dimensions& shape) {
    NpzWriter writer(path);
    writer.begin(name, type, shape);
    for (int i = 0; i < 4; ++i) {
      const Image image = pattern(20, 10, i);
      writer.write({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()});
    }
    writer.commit();
  };
  const auto says = [&](const std::string& words) {
    const std::string error = error_of([&] {
      read_statistics(path);
      content_hash(*open_images({path}));
    });
    UNSCOPED_INFO(error);
    return error.find(words) != std::string::npos;
  };

  write("arr_0", "|u1", {4, 10, 20, 3});
  const std::unique_ptr<Dataset> images = open_images({path});
  REQUIRE(images->size() == 4);
  for (const int i : {1, 3, 0}) CHECK((images->read(i).pixels == pattern(20, 10, i).pixels));
  CHECK(!read_statistics(path));

  std::string bytes = read_file(path);
  write_file(path, bytes.substr(0, 1000));
  CHECK(says("cut short"));
  bytes[1000] ^= 1;
  write_file(path, bytes);
  CHECK(says("damaged"));
  write("arr_0", "|u1", {4, 3, 10, 20});
  CHECK(says("[images, height, width, 3]"));
  write("images", "|u1", {4, 10, 20, 3});
  CHECK(says("neither images in arr_0, nor mu and sigma"));
  write("mu", "<f4", {600});
  CHECK(says("mu should have the shape (2048), not (600)"));
}

TEST_CASE("an .npz file that is not finished leaves nothing, at once", "[host]") {
  const Scratch here;
  NpzWriter(here / "huge.npz").begin("arr_0", "|u1", {Index{1} << 50});
  CHECK(fs::is_empty(here / ""));
}

}  // namespace
}  // namespace dither::test
