#include "test/data/support.h"

namespace dither::test {
namespace {

struct ParquetShards : Sources {
  ParquetShards() { write_images({".in/0", ".in/1", ".in/2"}); }

  // Each job is the inside of a JSON object, as write_parquet.py describes it.
  void write_shards(const std::vector<std::string>& jobs) const {
    std::string command = fmt::format(
        "mkdir -p data; cd .in; PYTHONPATH='{0}/.cache/arrow' /usr/bin/python3 "
        "'{0}/test/data/write_parquet.py'",
        DITHER_SOURCE);
    for (const std::string& job : jobs) command += " '{" + job + "}'";
    run(command);
  }

  // Where it has not, the build must say so.
  bool has_arrow() const {
    if (fs::exists(program_folder() / "libdither_parquet.so")) return true;
    write("x.parquet", "PAR1");
    CHECK(refused({*this / "x.parquet"}, "this build has no Apache Arrow"));
    CHECK(!fs::exists(DITHER_SOURCE "/.cache/arrow"));
    return false;
  }
};

TEST_CASE("Hugging Face's shards give their splits, labels and classes", "[host]") {
  const ParquetShards here;
  if (!here.has_arrow()) return;
  const std::string names = R"("names": ["ant", "bee", "cat", "dog"], )";
  here.write_shards({
      names + R"("out": "../data/train-00000-of-00003.parquet", "images": ["2", "0", "2"],
        "labels": [1, 0, 2], "options": {"row_group_size": 2})",
      names + R"("out": "../data/train-00001-of-00003.parquet", "images": ["1"], "labels": [2],
        "options": {"compression": "none", "use_dictionary": false})",
      names + R"("out": "../data/validation-00000-of-00001.parquet", "images": ["0"], "labels": [3],
        "options": {"compression": "zstd", "data_page_version": "2.0"})",
      names + R"("out": "../data/test-00000-of-00001.parquet", "images": ["0"], "labels": [-1])",
  });
  CHECK(refused({here / ""}, "only 2 of the 3 training shards that their names count; finish"));
  const DataSettings in_part{.path = here / "", .max_unreadable = 34};
  const Data data = open_data(in_part);
  CHECK(contents(*data.train) == Contents{{1, 2}, {0, 0}, {2, 2}, {2, 1}});
  CHECK(contents(*data.validation) == Contents{{3, 0}});
  CHECK(data.train->labels.classes.names == std::vector<std::string>{"ant", "bee", "cat", "dog"});
  CHECK(holds(data.train->name(2), "train-00000-of-00003.parquet, row 2 (2.png)"));
  CHECK(holds(data.warning, "only 2 of the 3 training shards"));
  CHECK(refused({here / "data/test-00000-of-00001.parquet"}, "row 0 (0.png) has the label -1"));

  here.run("rm data/validation*");
  CHECK(holds(open_data(in_part).validation_problem, "has the label -1"));
  here.run("truncate -s -9 data/train-00001*");
  CHECK(refused(in_part, "cannot read " + here / "data/train-00001-of-00003.parquet"));
}

TEST_CASE("other Parquet files are read, or refused by name", "[host]") {
  const ParquetShards here;
  if (!here.has_arrow()) return;
  here.write_shards({
      R"("out": "../words", "images": ["0", "1"], "labels": ["dog", "cat"], "bare": true)",
      R"("out": "../unlabelled", "images": ["1", null, "2"])",
      R"("out": "../beyond", "images": ["0"], "labels": [2], "names": ["ant", "bee"])",
      R"("out": "../fractions", "images": ["0"], "labels": [0.5])",
      R"("out": "../table", "images": [null], "labels": [0])",
  });
  CHECK(contents(here / "words") == Contents{{1, 0}, {0, 1}});
  const Data unlabelled = open_data({here / "unlabelled"});
  CHECK(unlabelled.train->classes() == 1);
  CHECK(holds(unlabelled.train->survey.value_or(Survey()).unreadable.named.at(0).name, "row 1"));
  CHECK(refused({here / "beyond"}, "has the label 2, and the file lists 2 classes"));
  CHECK(refused({here / "fractions"}, "its column label has the wrong type"));
  CHECK(refused({here / "table"}, "no column that holds images"));
}

}  // namespace
}  // namespace dither::test
