#include "data/crop.h"
#include "data/inspection.h"
#include "test/data/support.h"

namespace dither::test {
namespace {

struct Photos : Sources {
  Photos() {
    for (int i = 0; i < 12; ++i)
      write(fmt::format("set/train/{}/{:02}.jpg", i / 4, i),
            encode_jpeg(pattern(16 + i, 16, i), 90));
    write_images({"set/val/2/a.png"});
  }

  const std::string pack = *this / "pack.safetensors";
  const DataSettings source{*this / "set"};
};

TEST_CASE("a pack keeps its source's files, order, labels and faults", "[host]") {
  const Photos here;
  here.write("set/train/1/05.jpg", "<html>");
  prepare(here.source, here.pack, {});
  const Data folder = open_data(here.source);
  const Data pack = open_data({here.pack});
  CHECK(pack.train->labels.values == folder.train->labels.values);
  for (Index i = 0; i < 12; ++i) {
    CHECK(pack.train->file(i) == folder.train->file(i));
    CHECK(pack.train->name(i) == folder.train->name(i));
  }
  CHECK(contents(*pack.validation) == Contents{{2, 0}});
  const Survey survey = survey_of(*pack.train, {});
  CHECK(survey.sizes == survey_of(*folder.train, {}).sizes);
  CHECK(survey.sizes.size() == 11);
  CHECK(holds(survey.unreadable.named.at(0).name, "1/05.jpg"));

  export_images(*pack.train, 8, here / "export", {});
  const SafetensorsFile exported(here / "export");
  CHECK(exported.read<Index>("labels", {11}) ==
        std::vector<Index>{0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2});
  // The last value is the blue of the last image's last pixel.
  CHECK(exported.read<std::uint8_t>("images", {11, 3, 8, 8}).back() ==
        centre_crop(folder.train->read(11), 8).pixels.back());
}

TEST_CASE("a pack's crops lose nothing unless JPEG is asked for", "[host]") {
  const Photos here;
  const Data folder = open_data(here.source);
  prepare(here.source, here.pack, {.image_size = 16});
  const Data pack = open_data({here.pack});
  CHECK(pack.train->file(0) == folder.train->file(0));
  for (Index i = 0; i < 12; ++i)
    CHECK(pack.train->read(i).pixels == centre_crop(folder.train->read(i), 16).pixels);
  CHECK(holds(error_of([&] { require_usable(pack, {}, 17); }), "was cropped to 16 pixels"));

  prepare(here.source, here.pack, {.image_size = 16, .jpeg_quality = 80});
  const Data lossy = open_data({here.pack});
  CHECK(lossy.train->file(0) == folder.train->file(0));
  CHECK(lossy.train->file(1) == encode_jpeg(pack.train->read(1), 80));
}

TEST_CASE("prepare harms nothing that exists", "[host]") {
  const Photos here;
  prepare(here.source, here.pack, {});
  const std::string before = read_file(here.pack);
  const auto problem = [](const DataSettings& source, const std::string& out,
                          const Observer& observer = {}) {
    return error_of([&] { prepare(source, out, {}, observer); });
  };
  CHECK(holds(problem(here.source, here / "set/val/2/a.png"), "is not a pack"));
  CHECK(holds(problem({here.pack}, here.pack), "is the source too"));
  const Observer second_writer{
      .advance = [&](Index, double) { fail("{}", problem(here.source, here.pack)); }};
  CHECK(holds(problem(here.source, here.pack, second_writer), "another process is writing"));
  here.run("truncate -s 100 set/train/0/*");
  CHECK(holds(problem(here.source, here.pack), "4 of 12 images cannot be read"));
  CHECK(read_file(here.pack) == before);
  CHECK(!fs::exists(here.pack + AtomicFile::kSuffix));
}

TEST_CASE("a pack that is cut short or of another version is refused", "[host]") {
  const Photos here;
  prepare(here.source, here.pack, {});
  const Data open = open_data({here.pack});
  std::string bytes = read_file(here.pack);
  for (const std::size_t kept : {bytes.size() - 1, 5000UL, 100UL}) {
    fs::resize_file(here.pack, kept);
    CHECK(refused({here.pack}, "pack.safetensors is cut short"));
  }
  // No other image is put in the place of one that a failing disk has lost.
  CHECK_THROWS_AS(open.train->read(11), StorageError);
  here.write("pack.safetensors", bytes.replace(bytes.find("version\":\"1") + 10, 1, "2"));
  CHECK(refused({here.pack}, "has format version 2"));
}

TEST_CASE("a pack may be larger than 4 GiB", "[host]") {
  const Sources here;
  constexpr Index kHole = Index{5} << 30;
  const std::string record = std::string("far\0", 4) + encode_png(pattern(4, 4, 9));
  const Index start = kHole;
  const auto size = static_cast<std::int32_t>(record.size());
  const std::int32_t label = 1;
  const std::string summary = R"({"cropped_to": 0,
    "classes": {"count": 2, "names": [], "numbered": true},
    "train": {"sizes": [], "unreadable": {"count": 0, "named": []}},
    "findings": {"form": "", "strays": {"count": 0, "named": []}, "validation_problem": "",
                 "warning": "", "uses_label_file": false}})";
  const Index end = kHole + size;
  here.write("pack", safetensors_file(fmt::format(
                         R"({{"__metadata__": {{"dither.kind": "pack", "dither.version": "1"}},
      "records": {{"dtype": "U8", "shape": [{0}], "data_offsets": [0, {0}]}},
      "train.starts": {{"dtype": "I64", "shape": [1], "data_offsets": [{0}, {1}]}},
      "train.sizes": {{"dtype": "I32", "shape": [1], "data_offsets": [{1}, {2}]}},
      "train.labels": {{"dtype": "I32", "shape": [1], "data_offsets": [{2}, {3}]}},
      "summary": {{"dtype": "U8", "shape": [{5}], "data_offsets": [{3}, {4}]}}}})",
                         end, end + 8, end + 12, end + 16, end + 16 + std::ssize(summary),
                         summary.size())));
  fs::resize_file(here / "pack", fs::file_size(here / "pack") + kHole);
  {
    File file(here / "pack", "ab");
    file.write(record);
    file.write(&start, sizeof start);
    file.write(&size, sizeof size);
    file.write(&label, sizeof label);
    file.write(summary);
  }
  CHECK(contents(here / "pack") == Contents{{1, 9}});
}

}  // namespace
}  // namespace dither::test
