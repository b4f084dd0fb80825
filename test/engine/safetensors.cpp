#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

TEST_CASE("safetensors keeps values, shapes and metadata", "[host]") {
  const Scratch scratch;
  SafetensorsWriter writer;
  writer.add("z", {2, 2}, std::vector<float>{1, 2, 3, 4});
  writer.add("a", {1}, std::vector<float>{5});
  writer.write(scratch / "file", {{"note", "\"quoted\"\n"}});

  const SafetensorsFile file(scratch / "file");
  CHECK(file.read<float>("z", {2, 2}) == std::vector<float>{1, 2, 3, 4});
  CHECK(file.read<float>("a", {1}) == std::vector<float>{5});
  CHECK(file.metadata().at("note") == "\"quoted\"\n");
  CHECK(error_of([&] {
          file.read<float>("z", {4});
        }).ends_with("z should be F32 [4], but is F32 [2, 2]"));
  CHECK(error_of([&] { file.read<float>("b", {1}); }).ends_with("has no tensor b"));
}

TEST_CASE("a failed write leaves the old file, and nothing else", "[host]") {
  const Scratch scratch;
  write_file(scratch / "file", "old");
  SafetensorsWriter writer;
  writer.add("a", {2}, std::vector<float>{5});
  CHECK(!error_of([&] { writer.write(scratch / "file"); }).empty());
  CHECK(read_file(scratch / "file") == "old");
  CHECK(std::distance(fs::directory_iterator(scratch / ""), {}) == 1);
}

TEST_CASE("a write goes through a link, and replaces nothing but a file", "[host]") {
  const Scratch here;
  write_file(here / "file", "old");
  fs::create_symlink("file", here / "link");
  write_file(here / "link", "new");
  CHECK(read_file(here / "file") == "new");
  REQUIRE(shell("mkfifo " + here / "pipe").status == 0);
  CHECK(error_of([&] { write_file(here / "pipe", ""); }).ends_with("is not a regular file"));
}

TEST_CASE("damaged safetensors files are refused", "[host]") {
  const auto with = [](const std::string& shape, const std::string& offsets) {
    return safetensors_file(
        R"({"a":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}",
        "12345678");
  };
  using Case = std::pair<std::string, std::string>;
  const Case c = GENERATE_COPY(
      Case{"", "cut short"}, Case{"a text file", "not a safetensors file"},
      Case{with("[2]", "[0,8]").substr(0, 20), "cut short"},
      Case{safetensors_file("{nonsense"), "damaged header"},
      Case{safetensors_file("[1]"), "damaged header"}, Case{with("2", "[0,8]"), "damaged header"},
      Case{with("[2]", "[0,12]"), "lies outside"}, Case{with("[2]", "[-4,4]"), "lies outside"},
      Case{with("[2]", "[0,4]"), "does not match its shape"});
  const Scratch scratch;
  write_file(scratch / "file", c.first);
  const std::string error =
      error_of([&] { SafetensorsFile(scratch / "file").read<float>("a", {2}); });
  CAPTURE(error);
  CHECK(error.find(c.second) != std::string::npos);
}

}  // namespace
}  // namespace dither::test
