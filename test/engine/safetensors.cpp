#include <random>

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
      Case{with("[2]", "[0,12]"), "lies outside"}, Case{with("[2]", "[-4,4]"), "no valid type"},
      Case{with("[2.5]", "[0,8]"), "no valid type"},
      Case{with("[-1,-2]", "[0,8]"), "no valid type"},
      Case{with("[2]", "[0,8,8]"), "no valid type"},
      Case{with("[4611686018427387906]", "[0,8]"), "does not match its shape"},
      Case{with("[2]", "[0,8]") + "9", "there is no tensor at byte"},
      Case{with("[2]", R"([0,8]},"b":{"dtype":"U8","shape":[1],"data_offsets":[7,8])"), "overlap"},
      Case{safetensors_file(std::string(1000, '[')), "nested too deeply"},
      Case{with("[2]", "[0,4]"), "does not match its shape"});
  const Scratch scratch;
  write_file(scratch / "file", c.first);
  const std::string error =
      error_of([&] { SafetensorsFile(scratch / "file").read<float>("a", {2}); });
  CAPTURE(error);
  CHECK(error.find(c.second) != std::string::npos);
}

TEST_CASE("a header past the limits is refused before a tree is built of it", "[host]") {
  const Scratch scratch;
  std::string values = "[";
  for (int i = 0; i < 2'000'000; ++i) values += "0,";
  write_file(scratch / "file", safetensors_file(values + "not reached"));
  CHECK(error_of([&] { SafetensorsFile(scratch / "file"); }).ends_with("too many values"));
  REQUIRE(shell("mkfifo " + scratch / "pipe").status == 0);
  CHECK(error_of([&] { SafetensorsFile(scratch / "pipe"); }).ends_with("is not a regular file"));
}

TEST_CASE("a fuzzed safetensors file is refused as damaged, or reads as its own bytes", "[host]") {
  const std::string header =
      R"({"__metadata__":{"k":"v"},"a":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]},)"
      R"("b":{"dtype":"U8","shape":[8],"data_offsets":[24,32]},)"
      R"("c":{"dtype":"F32","shape":[0,5],"data_offsets":[32,32]}})";
  const std::vector<std::string> words{"",
                                       "0",
                                       "-1",
                                       "1e9",
                                       "0.5",
                                       "9223372036854775807",
                                       "18446744073709551615",
                                       "null",
                                       "true",
                                       "[]",
                                       "{}",
                                       "\"",
                                       "\"a\"",
                                       ",",
                                       "[",
                                       "\xff",
                                       "\\ud800",
                                       "I64",
                                       " "};
  const std::string data = "0123456789abcdefghijklmnopqrstuv";
  const Scratch scratch;
  const std::string path = scratch / "file";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = header;
    for (auto edits = random() % 3; edits > 0; --edits) {
      const std::size_t place = random() % text.size();
      const std::size_t length = random() % 4;
      text.replace(place, length, words[random() % words.size()]);
    }
    std::string bytes = safetensors_file(text, data);
    const std::size_t place = random() % bytes.size();
    if (round % 4 == 1) bytes[place] = static_cast<char>(random());
    if (round % 16 == 2) bytes.resize(place);
    fs::remove(path);  // truncating would wait for the disk
    File(path, "wb").write(bytes);

    try {
      const SafetensorsFile file(path);
      for (const std::string& name : file.names()) {
        if (file.dtype(name) != "F32") continue;
        const std::vector<float> values = file.read<float>(name, file.dimensions(name));
        const std::string got(reinterpret_cast<const char*>(values.data()), 4 * values.size());
        if (bytes.find(got, 8 + text.size()) == std::string::npos) FAIL(text);
      }
      ++accepted;
    } catch (const Damage& damage) {
      if (!std::string(damage.what()).starts_with(path)) FAIL(damage.what());
    }
  }
  CHECK(accepted > 5'000);
  CHECK(accepted < 15'000);
}

}  // namespace
}  // namespace dither::test
