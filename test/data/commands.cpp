// The commands that read data, as a user runs them.
#include "test/data/support.h"
#include "test/support/workspace.h"

namespace dither::test {
namespace {

struct DataWorkspace : Workspace {
  // These commands have no --device.
  Outcome run(const std::string& words) const {
    Outcome outcome = shell(
        fmt::format("cd {} && '{}' {}", *this / "", (program_folder() / "dither").string(), words));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }

  Json figures(const std::string& words) const {
    const Outcome outcome = run(words + " --json 2>/dev/null");
    REQUIRE(outcome.status == 0);
    return Json::parse(outcome.output);
  }

  Sources cache;
};

TEST_CASE("folders, a tar, a label file and a pack give one run, bad image and all", "[train]") {
  const DataWorkspace here;
  write_file(here / "data/1/3.png", "<html>");
  const Outcome first = here.train("folders", "--steps 8");
  CHECK(first.says("1/3.png: not a JPEG"));
  CHECK(first.says("unreadable images that were replaced: 1"));
  CHECK(first.says("data wait"));

  REQUIRE(shell(fmt::format("cd {} && tar cf data.tar data && mkdir flat && for f in data/*/*; do "
                            "n=${{f#data/}}; cp $f flat/${{n%/*}}${{n#*/}}; echo "
                            "${{n%/*}}${{n#*/}} ${{n%/*}}; done >list",
                            here / ""))
              .status == 0);
  CHECK(here.train("tar", "--steps 3 --data " + here / "data.tar").says("packed once"));
  CHECK(!here.train("tar", "--steps 5 --data " + here / "data.tar").says("packed once"));
  REQUIRE(here.run("prepare flat --labels list --image-size 12 --out pack").status == 0);
  CHECK(here.train("tar", "--steps 8 --data " + here / "pack").says("which others replace: 1"));
  CHECK(here.log("tar") == here.log("folders"));
  here.train("flat", fmt::format("--steps 8 --data {} --labels {}", here / "flat", here / "list"));
  CHECK(here.log("flat") == here.log("folders"));
}

TEST_CASE("many unreadable images stop a run, but not one that release 0.1.0 began", "[host]") {
  const DataWorkspace here;
  REQUIRE(here.train("run", "--steps 1").status == 0);
  for (const int i : {1, 3, 5}) write_file(here / fmt::format("data/1/{}.png", i), "");
  CHECK(here.train("run", "--steps 20").says("3 of 10 images cannot be read"));
  CHECK(fs::exists(here /
                   fmt::format("run/checkpoints/step-{:08}.safetensors", here.log("run").size())));
  CHECK(here.run("inspect data").status == 1);

  Json config = Json::parse(read_file(here / "run/config.json"));
  CHECK(config.erase("exif") + config.erase("max-unreadable") == 2);
  write_file(here / "run/config.json", config.dump());
  CHECK(here.train("run", "--steps 20").status == 0);
  CHECK(Json::parse(read_file(here / "run/config.json"))["exif"] == "jpeg");
}

TEST_CASE("train checks --val-data before its first step", "[host]") {
  const DataWorkspace here;
  write_png(here / "val/1/a.png", pattern(4, 4));
  CHECK(here.train("good", "--steps 1 --val-data " + here / "val").says("classes, and 1 held out"));
  write_png(here / "val/cat/a.png", pattern(4, 4));
  CHECK(here.train("bad", "--steps 1 --val-data " + here / "val").says("class cat is not among"));
  CHECK(!fs::exists(here / "bad"));
}

TEST_CASE("inspect tells the same of a source and of its pack", "[host]") {
  const DataWorkspace here;
  write_file(here / "data/0/two\nlines\xFF.jpg", "");
  write_file(here / "data/README", "text");
  Json source = here.figures("inspect data --image-size 8 --preview grid.png --export crops");
  CHECK(source["images"] == 11);
  CHECK(source["by_class"][0]["images"] == 6);
  CHECK(source["by_size"] == Json::parse(R"([{"width": 20, "height": 15, "images": 10}])"));
  CHECK(holds(source["unreadable"][0]["name"], "two\\nlines"));
  CHECK(source["strays"][0]["why"] == "not an image");
  CHECK(decode_image(read_file(here / "grid.png")).size() == ImageSize{64, 16});
  CHECK(SafetensorsFile(here / "crops").dimensions("images") == Dimensions{10, 3, 8, 8});

  Json pack = here.figures("prepare data --out pack");
  CHECK(pack == here.figures("inspect pack"));
  CHECK(pack.erase("pack") + pack.erase("pack_bytes") == 2);
  CHECK(pack == source);
  CHECK(here.run("inspect data --export pack").says("pack holds data"));
  CHECK(here.figures("bench data --data pack --image-size 8 --batch-size 4")["images_per_second"] >
        0);
}

TEST_CASE("inspect shows a run, its checkpoint and its model", "[host]") {
  const DataWorkspace here;
  REQUIRE(here.train("run", "--steps 3 --checkpoint-every 2").status == 0);
  fs::resize_file(here / "run/checkpoints/step-00000002.safetensors", 100);
  const Json run = here.figures("inspect run");
  CHECK(run["step"] == 3);
  CHECK(run["loss"] == here.log("run").back()["loss"]);
  CHECK(holds(run["checkpoints"][0]["header"], "cut short"));
  CHECK(run["checkpoints"][1]["header"] == "sound");
  const Json checkpoint = here.figures("inspect run/checkpoints/step-00000003.safetensors");
  CHECK(checkpoint["step"] == 3);
  CHECK(checkpoint["settings"] == run["settings"]);
  CHECK(here.run("inspect run/model.safetensors").says("class_embedder.weight"));
  CHECK(here.train("other", "--data " + here / "run/model.safetensors").says("not a pack"));
}

}  // namespace
}  // namespace dither::test
