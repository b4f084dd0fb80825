// Each reader gets seeded damage to a good file. It may read or refuse it, but only with an Error,
// and what it reads must be safe to train on. DITHER_FUZZ_ROUNDS makes the runs longer.
#include <algorithm>
#include <random>

#include "data/crop.h"
#include "data/orientation.h"
#include "test/data/support.h"

namespace dither::test {
namespace {

std::string damaged(std::string bytes, std::mt19937& random) {
  using namespace std::string_view_literals;
  constexpr std::string_view kTelling = "\0\1\x7F\x80\xFF\n\r\t ,;\"/.-019{}[]"sv;
  const auto below = [&](std::size_t bound) { return random() % bound; };
  for (std::size_t changes = 1 + below(3); changes > 0 && !bytes.empty(); --changes) {
    // Most of a pack or a tar is padding, where a change shows nothing.
    std::size_t place = below(bytes.size());
    for (int i = 0; i < 8 && (bytes[place] == '\0' || bytes[place] == ' '); ++i)
      place = below(bytes.size());
    const std::size_t kind = below(10);
    if (kind < 4) {
      bytes[place] = kTelling[below(kTelling.size())];
    } else if (kind < 7) {
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << below(8));
    } else if (kind == 7) {
      bytes.erase(place, below(8));
    } else if (kind == 8) {
      bytes.insert(place, bytes.substr(below(bytes.size()), below(16)));
    } else {
      bytes.resize(place);
    }
  }
  return bytes;
}

void fuzz(const std::string& good, int rounds,
          const std::function<void(const std::string&)>& read) {
  if (const char* more = std::getenv("DITHER_FUZZ_ROUNDS")) rounds = std::atoi(more);
  read(good);
  std::mt19937 random(1);
  int refusals = 0;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    refusals += error_of([&] { read(damaged(good, random)); }).empty() ? 0 : 1;
  }
  // Otherwise the damage does not reach what it is meant to test.
  CHECK(refusals > 0);
  CHECK(refusals < rounds);
}

void check_labels(const Labels& labels) {
  const auto in_range = [&](Index label) { return label >= 0 && label < labels.classes.count; };
  REQUIRE(std::ranges::all_of(labels.values, in_range));
}

void read_all(const std::string& path) {
  const Data data = open_data({path});
  for (const Dataset* split : {data.train.get(), data.validation.get()}) {
    if (split == nullptr) continue;
    check_labels(split->labels);
    for (Index i = 0; i < split->size(); ++i) problem_of([&] { split->read(i); });
  }
}

TEST_CASE("damaged label files", "[host][fuzz]") {
  const std::vector<std::string> images{"/v/a.jpg", "/v/b/c.jpg"};
  const std::string good =
      GENERATE(as<std::string>(), "a.jpg 1\r\nb/c.jpg 0\r\n",
               "\xEF\xBB\xBF,id,label\n0,\"a\",n00000001 1 2\n1,b\\c,\"x \"\"y\"\"\"\n",
               std::string("\xFF\xFE"
                           "a\0 \0"
                           "1\0\n\0b\0/\0c\0 \0"
                           "2\0",
                           20));
  fuzz(good, 3000, [&](const std::string& text) {
    check_labels(LabelFile(text, "labels").label(images, "/v"));
  });
}

TEST_CASE("damaged pixels and EXIF chunks", "[host][fuzz]") {
  const std::string chunk(
      "\0\0\0\x1A"
      "eXIfMM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0....",
      38);
  const std::string png = encode_png(pattern(3, 2)).insert(33, chunk);
  fuzz(png, 3000,
       [](const std::string& file) { require(png_orientation(file) == 6, "not turned"); });
  fuzz(encode_pnm(3, 2, pattern(3, 2).pixels), 3000, [](const std::string& file) {
    const Image image = decode_image(file);
    REQUIRE(centre_crop(image, 2).size() == ImageSize{2, 2});
  });
}

TEST_CASE("damaged IDX files", "[host][fuzz]") {
  const Sources here;
  here.write("labels-idx1", idx_file({2}, "\1\2"));
  fuzz(idx_file({2, 2, 3}, "abcdefghijkl"), 500, [&](const std::string& file) {
    here.write("images-idx3", file);
    read_all(here / "images-idx3");
  });
}

TEST_CASE("damaged packs", "[host][fuzz]") {
  const Sources here;
  here.write_images({"set/train/a/1.png", "set/train/b/1.png", "set/val/b/1.png"});
  here.write("set/train/b/2.png", "");
  prepare({here / "set"}, here / "pack", {.image_size = 1});
  fuzz(read_file(here / "pack"), 1000, [&](const std::string& file) {
    here.write("pack", file);
    // Anything else is read as an archive, which has its own test.
    require(looks_like_safetensors(here / "pack"), "no pack");
    read_all(here / "pack");
  });
}

TEST_CASE("damaged archives", "[host][fuzz]") {
  const Sources here;
  here.write_images({"train/a/1.png", "train/b/2.png", "val/b/1.png", "s.jpg", "t.png"});
  here.run("echo 1 >s.cls; echo 0 >t.cls; tar cf train/c.tar s.jpg; ln -s 2.png train/b/3.png");
  here.run("tar cf x --sort=name --mtime=@0 " +
           GENERATE(as<std::string>(), "train val", "s.* t.*"));
  fuzz(read_file(here / "x"), 300, [&](std::string file) {
    // With right checksums, damaged names get past libarchive.
    for (std::size_t start = 0; start + 512 <= file.size(); start += 512) {
      if (file.compare(start + 257, 5, "ustar") != 0) continue;
      unsigned sum = 0;
      for (const unsigned char byte : file.replace(start + 148, 8, 8, ' ').substr(start, 512))
        sum += byte;
      file.replace(start + 148, 7, fmt::format("{:06o}", sum) + '\0');
    }
    here.write("x", file);
    Index taken = 0;
    LabelFile none;
    const Scan scan = scan_archives(
        {here / "x"}, none, [&](const std::string&, const std::string&) { return taken++; });
    check_labels(scan.train.labels);
    REQUIRE(scan.train.images.size() == scan.train.labels.values.size());
    REQUIRE(std::ranges::max(scan.train.images) < taken);
  });
}

}  // namespace
}  // namespace dither::test
