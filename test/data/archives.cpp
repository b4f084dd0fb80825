#include <future>

#include "test/data/support.h"

namespace dither::test {
namespace {

TEST_CASE("an archive gives what its folders would", "[host]") {
  const Sources here;
  here.write_images({"set/train/é/b.png", "set/train/é/a", "set/train/ant/deep/c.png",
                     "set/val/é/d.png", "set/train/ant/._c.png", "set/train/.cache/e.png"});
  here.write("set/train/README", "text");
  here.run("ln set/train/é/b.png set/train/ant/hard.png; ln -s ../é/a set/train/ant/soft.png");
  const Contents expected{{0, 0}, {0, 1}, {0, 2}, {1, 1}, {1, 0}};
  REQUIRE(contents(here / "set") == expected);

  here.run(GENERATE(as<std::string>(), "tar cf x set", "tar czf x --format=pax -C set .",
                    "tar cf a set/val; tar cf b set/train; cat a b >x"));
  const Data data = open_data({here / "x"});
  CHECK(contents(*data.train) == expected);
  CHECK(contents(*data.validation) == Contents{{1, 3}});
  CHECK(data.train->labels.classes.names == std::vector<std::string>{"ant", "é"});
}

TEST_CASE("ImageNet's tars are read as they are downloaded", "[host]") {
  const Sources here;
  here.write_images({"x/n00000002_9.JPEG", "x/n00000002_1.JPEG", "x/n00000001_5.JPEG",
                     "x/ILSVRC2012_val_00000001.JPEG"});
  here.write("in/LOC_val_solution.csv",
             "ImageId,PredictionString\nILSVRC2012_val_00000001,n00000002 1 2 3 4\n");
  here.run(
      "mkdir inner; cd x; tar cf ../inner/n00000002.tar n00000002_9.JPEG n00000002_1.JPEG; "
      "tar cf ../inner/n00000001.tar n00000001*; tar cf ../in/ILSVRC2012_img_val.tar ILSVRC*; "
      "cd ../inner; tar cf ../in/ILSVRC2012_img_train.tar n00000002.tar n00000001.tar; "
      "tar czf ../in/ILSVRC2012_devkit_t12.tar.gz ../in/*.csv");
  const Contents expected{{0, 2}, {1, 1}, {1, 0}};
  for (const char* source : {"in", "in/ILSVRC2012_img_train.tar", "inner"})
    CHECK(contents(here / source) == expected);
  CHECK(holds(open_data({here / "in"}).validation_problem, "--labels"));

  const std::string labels = here / "in/LOC_val_solution.csv";
  CHECK(contents(*open_data({here / "in", labels}).validation) == Contents{{1, 3}});
  prepare({here / "inner", labels, here / "in/ILSVRC2012_img_val.tar"}, here / "pack", {});
  CHECK(contents(*open_data({here / "pack"}).validation) == Contents{{1, 3}});
}

TEST_CASE("archives are classes if they have names, and shards if they have numbers", "[host]") {
  const Sources here;
  here.write_images({"a/0.png", "b/0.png"});
  here.run(
      "mkdir named numbered; tar cf named/cat.tar -C a .; tar cf named/ant.tar -C b .; "
      "cp named/cat.tar numbered/part-0.tar; cp named/ant.tar numbered/part-1.tar");
  CHECK(contents(here / "named") == Contents{{0, 1}, {1, 0}});
  CHECK(contents(here / "numbered") == Contents{{0, 0}, {0, 1}});
  // Beside images, an archive is a stray file.
  here.run("cp named/ant.tar a/backup.tar");
  CHECK(contents(here / "a") == Contents{{0, 0}});
}

struct WebDataset : Sources {
  WebDataset() {
    write_images({"z.jpg", "y.view.png", "x.webp", "w.jpg", "shards/figure.png"});
    run("echo 7 >z.cls; printf 0 >y.cls; printf 2 >x.cls; printf 1 >w.cls; echo {} >z.json; "
        "tar cf shards/train-000.tar z.cls z.jpg z.json y.view.png y.cls; "
        "tar cf shards/train-001.tar x.*; tar cf shards/validation-000.tar w.*");
  }
};

TEST_CASE("WebDataset shards keep their order and their labels", "[host]") {
  const WebDataset here;
  const Data data = open_data({here / "shards"});
  CHECK(contents(*data.train) == Contents{{7, 0}, {0, 1}, {2, 2}});
  CHECK(contents(*data.validation) == Contents{{1, 3}});
  CHECK(data.train->classes() == 8);
  CHECK(data.train->name(2).ends_with("/shards/train-001.tar/x.webp"));
}

TEST_CASE("a damaged shard is refused by name, and leaves no pack", "[host]") {
  using Case = std::pair<std::string, std::string>;
  const Case c = GENERATE(
      Case{"truncate -s 1580 shards/train-001.tar", "train-001.tar is cut short"},
      Case{"echo '<html>' >shards/train-001.tar", "train-001.tar is not a tar or zip file"},
      Case{"tar cf shards/train-001.tar x.* w.jpg", "w.jpg has no .cls file"},
      Case{"tar cf shards/train-001.tar w.jpg", "train-001.tar is the first to differ"},
      Case{"echo -1 >x.cls; tar cf shards/train-001.tar x.*", "x.webp has the label -1"});
  const WebDataset here;
  here.run(c.first);
  CHECK(refused({here / "shards"}, c.second));
  CHECK(shell(fmt::format("find {} -name '*.safetensors*'", here / ".cache")).output.empty());
}

TEST_CASE("a source is packed once, however many ask, and again when it changes", "[host]") {
  const WebDataset here;
  const std::string source = here / "shards";
  std::atomic<int> packings = 0;
  const Observer observer{.say = [&](const std::string& text) {
    packings += text.find("packed once") != std::string::npos ? 1 : 0;
  }};
  const auto images = [&] { return open_data({source}, observer).train->size(); };
  std::future<Index> other = std::async(std::launch::async, images);
  CHECK(images() == 3);
  CHECK(other.get() == 3);
  CHECK(packings == 1);

  const fs::path old = open_data({source}).pack;
  fs::resize_file(old, 5000);
  CHECK(images() == 3);
  here.run("tar rf shards/train-001.tar w.*");
  CHECK(images() == 4);
  CHECK(packings == 3);
  CHECK(!fs::exists(old));
}

}  // namespace
}  // namespace dither::test
