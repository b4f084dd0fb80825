#include "test/data/support.h"

namespace dither::test {
namespace {

TEST_CASE("class folders are numbered in sorted order, whatever else lies about", "[host]") {
  const Sources scratch;
  scratch.write_images({"train/zebra/1.JPEG", "train/ant/b.png", "train/ant/a",
                        "train/cat é/more/x.png", "val/ant/v.png", "train/ant/._a.png",
                        "train/.cache/t.png"});
  for (const char* stray :
       {"train/README", "train/ant/Thumbs.db", "train/ant/.DS_Store", "train/notes/BM.txt"}) {
    write_file(scratch / stray, "BM is not an image");
  }
  const Contents expected{{0, 2}, {0, 1}, {1, 3}, {2, 0}};
  CHECK(contents(scratch / "") == expected);
  CHECK(contents(scratch / "train/") == expected);
  const Data data = open_data({scratch / ""});
  CHECK(data.train->labels.classes.names == std::vector<std::string>{"ant", "cat é", "zebra"});
  CHECK(data.strays.count == 7);
}

TEST_CASE("a class named train is not taken for a split", "[host]") {
  const Sources scratch;
  scratch.write_images({"cifar/train/tank/a.png", "cifar/train/train/b.png",
                        "mnist/Training/0/a.png", "mnist/Testing/0/a.png", "flat/train/a.png",
                        "flat/val/b.png"});
  CHECK(contents(scratch / "cifar") == Contents{{0, 0}, {1, 1}});
  CHECK(contents(scratch / "cifar/train") == Contents{{0, 0}, {1, 1}});
  CHECK(contents(scratch / "mnist") == Contents{{0, 2}});
  CHECK(contents(scratch / "flat") == Contents{{0, 4}});
}

TEST_CASE("splits are found below folders that hold nothing else", "[host]") {
  const Sources scratch;
  scratch.write_images({"ILSVRC/Data/CLS-LOC/train/ant/a.png",
                        "ILSVRC/Data/CLS-LOC/train/bee/b.png", "ILSVRC/Data/CLS-LOC/val/bee/c.png",
                        "ILSVRC/Data/CLS-LOC/test/d.png"});
  write_file(scratch / "ILSVRC/Annotations/CLS-LOC/train/ant/a.xml", "<annotation/>");
  const Data data = open_data({scratch / ""});
  CHECK(contents(*data.train) == Contents{{0, 0}, {1, 1}});
  CHECK(contents(*data.validation) == Contents{{1, 2}});
}

TEST_CASE("a flat folder is one class, unless WordNet ids lead the names", "[host]") {
  const Sources scratch;
  scratch.write_images({"plain/IMG_2.png", "plain/DSC_1.png", "ids/n02000000_1.JPEG",
                        "ids/n01440764_7.JPEG", "ids/n02000000_0.JPEG"});
  CHECK(contents(scratch / "plain") == Contents{{0, 1}, {0, 0}});
  CHECK(contents(scratch / "ids") == Contents{{0, 3}, {1, 4}, {1, 2}});
  write_png(scratch / "ids/other.png", pattern(4, 4));
  CHECK(refused({scratch / "ids"}, "other.png has no class"));
}

TEST_CASE("IDX files are read plain or gzipped, and the training split is chosen", "[host]") {
  const Sources scratch;
  write_file(scratch / "train-images-idx3-ubyte", idx_file({2, 1, 3}, "abcdef"));
  write_file(scratch / "train-labels-idx1-ubyte", idx_file({2}, "\4\1"));
  write_file(scratch / "t10k-images-idx3-ubyte", idx_file({1, 1, 1}, "z"));
  const Contents expected{{4, 'a'}, {1, 'd'}};
  CHECK(contents(scratch / "") == expected);
  CHECK(open_data({scratch / ""}).train->classes() == 5);
  CHECK(open_data({scratch / ""}).train->read(0).width == 3);
  CHECK(holds(open_data({scratch / ""}).validation_problem, "has no t10k-labels-idx1-ubyte"));
  scratch.write("t10k-labels-idx1-ubyte", idx_file({1}, "\3"));
  CHECK(contents(*open_data({scratch / ""}).validation) == Contents{{3, 'z'}});
  scratch.run("gzip train-*");
  CHECK(contents(scratch / "train-images-idx3-ubyte.gz") == expected);
}

TEST_CASE("data that makes no sense is refused by name", "[host]") {
  const Sources scratch;
  CHECK(refused({scratch / "missing"}, "missing does not exist"));
  CHECK(refused({scratch / ""}, "holds no JPEG"));
  scratch.write_images({"mixed/a.png", "mixed/class/b.png"});
  CHECK(refused({scratch / "mixed"}, "both images"));
  CHECK(refused({scratch / "mixed/a.png"}, "is one image"));

  const std::string images = scratch / "train-images-idx3-ubyte";
  write_file(images, idx_file({2, 1, 1}, "ab"));
  CHECK(refused({images}, "has no train-labels-idx1-ubyte beside it"));
  write_file(scratch / "train-labels-idx1-ubyte", idx_file({3}, "abc"));
  CHECK(refused({images}, "has 2 images, but 3 labels"));
  write_file(images, idx_file({INT32_MAX, INT32_MAX, INT32_MAX}, "ab"));
  CHECK(refused({images}, "cut short"));
  write_file(images, "<html>");
  CHECK(refused({images}, "not an IDX file"));
}

TEST_CASE("a held-out split has the training split's classes", "[host]") {
  const Sources here;
  here.write_images({"set/train/ant/1.png", "set/train/bee/1.png", "set/train/cat/1.png",
                     "set/val/cat/1.png", "set/test/bee/1.png", "other/dog/1.png", "flat/1.png"});
  CHECK(contents(*open_data({here / "set"}).validation) == Contents{{2, 3}});
  CHECK(contents(*open_data({here / "set", "", here / "set/test"}).validation) == Contents{{1, 4}});
  CHECK(contents(*open_data({here / "set/train", "", here / "set"}).validation) ==
        Contents{{2, 3}});
  CHECK(refused({here / "set", "", here / "other"}, "class dog is not among"));
  CHECK(refused({here / "set", "", here / "flat"}, "its images have no labels"));

  // One that was not asked for never keeps a run from starting.
  here.run("mv other/dog set/val");
  const Data data = open_data({here / "set"});
  CHECK(!data.validation);
  CHECK(holds(data.validation_problem, "class dog is not among"));
  CHECK(refused({here / "set/train", "", here / "set"}, "class dog is not among"));
}

TEST_CASE("a label file serves the split that it names", "[host]") {
  const Sources here;
  here.write_images({"train/n00000001/a.png", "train/n00000002/a.png", "val/a.png", "val/b.png"});
  here.write("val.csv", "ImageId,PredictionString\nb,n00000001 1 2 3 4\na,n00000002 5 6 7 8\n");
  const Data data = open_data({here / "", here / "val.csv"});
  CHECK(contents(*data.train) == Contents{{0, 0}, {1, 1}});
  CHECK(contents(*data.validation) == Contents{{1, 2}, {0, 3}});

  here.write("both.txt", "n00000001/a.png 1\nn00000002/a.png 0\nval/a.png 0\nval/b.png 2\n");
  CHECK(contents(here / "train", here / "both.txt") == Contents{{1, 0}, {0, 1}});
  CHECK(refused({here / "", here / "both.txt"}, "class 2 is not among"));
  here.write("short.txt", "val/a.png 0\n");
  CHECK(refused({here / "", here / "short.txt"}, "short.txt has no line for"));
  CHECK(refused({here / "train", here / "both.txt", here / "val"}, "class 2 is not among"));
  CHECK(refused({here / "train", here / "val.csv"}, "names no image"));
  CHECK(refused({here / "train", here / "none.csv"}, "none.csv does not exist"));
}

}  // namespace
}  // namespace dither::test
