#include "test/data/support.h"

namespace dither::test {
namespace {

std::vector<std::int32_t> labels_from(std::string_view text) {
  const std::vector<std::string> images{"/set/val/a.JPEG", "/set/val/b, c.JPEG", "/set/val/é.JPEG"};
  return LabelFile(text, "labels").label(images, "/set/val").values;
}

TEST_CASE("a label file gives the same labels however it was saved", "[host]") {
  const std::string text =
      GENERATE(as<std::string>(), "a.JPEG 2\nb, c.JPEG 0\né.JPEG 1\n",
               "\xEF\xBB\xBF"
               "a.JPEG 2\r\nb, c.JPEG 0\r\né.JPEG 1",
               "a.JPEG 2\rb, c.JPEG 0\re\u0301.JPEG 1\r",
               "\n  é.JPEG   1 \n\n./a.JPEG 2\n\"b, c.JPEG\" 0\nabsent.JPEG 7\na.JPEG 9 x\n",
               "val\\a.JPEG\t2\nval\\b, c.JPEG\t0\n/set/val/é.JPEG\t1\n",
               "sep=;\nOur labels;\nfile;label\na;2.0\nb, c;0.0\né;1.0\n;\n",
               ",Label,File name\n0,2,a.JPEG\n1,0,\"b, c.JPEG\"\n2,1,é.JPEG\n",
               "\"a\",\"zebra\"\n\"b, c\",\"ant \"\"x\"\"\"\n\"é\", sea lion\n",
               "ImageId,PredictionString\né,n00000020 85 1 499 272 n00000020 1 2 3 4 \n"
               "a,n00000300 1 2 3 4 \n\"b, c\",n00000001 1 2 3 4 \n");
  CAPTURE(text);
  CHECK(labels_from(text) == std::vector{2, 0, 1});
}

TEST_CASE("a label file may be UTF-16", "[host]") {
  const std::u16string text = u"\uFEFFa\t2\r\nb, c\t0\r\né\t1\r\n";
  CHECK(labels_from({reinterpret_cast<const char*>(text.data()), 2 * text.size()}) ==
        std::vector{2, 0, 1});
}

TEST_CASE("a label file that could mislead is refused", "[host]") {
  using Case = std::pair<std::string, std::string>;
  const Case c =
      GENERATE(Case{"490\n361\n171\n", "devkit"}, Case{"", "has no line with an image"},
               Case{"a 0\né 1\n", "no line for /set/val/b, c.JPEG"},
               Case{"a 0\nb, c -1\né 1\n", "line 2: /set/val/b, c.JPEG has the label -1"},
               Case{"a 0\nb, c 1000000\né 1\n", "from 0 to 999999"},
               Case{"a 0\nb, c 1.5\né 1\n", "whole numbers"},
               Case{"a 0\nb, c 1O\né 1\n", "other images have numbers"},
               Case{"a;0\nb, c;\né;1\n", "empty label"},
               Case{"a 0\né 1\na 1\n", "lines 1 and 3 give a different labels"},
               Case{std::string("PK\0\0", 4), "not a text file"});
  CHECK(holds(error_of([&] { labels_from(c.first); }), c.second));
}

TEST_CASE("one line does not label two images", "[host]") {
  const std::vector<std::string> images{"/x/a.jpg", "/x/a.png"};
  CHECK(holds(error_of([&] { LabelFile("a 0", "labels").label(images, "/x"); }), "another image"));
  CHECK(LabelFile("a.png 0\na.jpg 1", "labels").label(images, "/x").values == std::vector{1, 0});
}

TEST_CASE("numbers and names meet in one list of classes", "[host]") {
  const auto shared = [](const Classes& training, Labels held_out) {
    share_classes(training, held_out);
    return held_out.values;
  };
  const Classes words{3, {"ant", "bee", "cat"}};
  const Classes numbers{3, {}, true};
  CHECK(shared(words, {{2, 0}, numbers}) == std::vector{2, 0});
  CHECK(shared(numbers, {{2, 0}, words}) == std::vector{2, 0});
  CHECK(shared({3, {"1", "10", "2"}}, {{10, 2}, {11, {}, true}}) == std::vector{1, 2});
  // With a class missing, the order of the others says nothing.
  CHECK(holds(error_of([&] { shared(numbers, {{1}, {2, {"ant", "cat"}}}); }), "class cat"));
}

}  // namespace
}  // namespace dither::test
