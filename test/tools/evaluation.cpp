#include <set>

#include "test/support/inception.h"
#include "test/support/rig.h"
#include "test/support/workspace.h"
#include "tools/evaluation/images.h"
#include "tools/evaluation/npz.h"

namespace dither::test {
namespace {

// With three held-out images, and a cache of its own.
struct Evaluated : Workspace {
  Evaluated() {
    for (int i = 0; i < 3; ++i)
      write_png(*this / fmt::format("held/{}/{}.png", i % 2, i), pattern(20, 15, 20 + i));
  }

  std::string line(const std::string& command, const std::string& more) const {
    return "DITHER_CACHE=" + *this / "cache " + dither_line(command, more);
  }
  Outcome run(const std::string& command, const std::string& more) const {
    Outcome outcome = shell(line(command, more));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }
  std::string training(const std::string& name, const std::string& more) const {
    return words(name, "--val-data " + *this / "held " + more);
  }
  Json figures(const std::string& command, const std::string& more) const {
    REQUIRE(run(command, more + " --out " + *this / "figures.json").status == 0);
    return Json::parse(read_file(*this / "figures.json"));
  }
};

std::string with_inception() { return " --inception " + random_inception_file() + " "; }

TEST_CASE("evaluation changes no bit of training, and eval repeats its figure", "[train]") {
  const Evaluated here;
  const std::string flags = "--steps 5 --muon --ema-start 1 --ema-decay 0.5,0.9 --lr 0.01 ";
  REQUIRE(here.run("train", here.training("run", flags + "--eval-every 2")).status == 0);
  REQUIRE(here.train("plain", flags).status == 0);
  const std::string last = "/checkpoints/step-00000005.safetensors";
  CHECK(here.same_tensors("run" + last, "plain" + last));

  const std::vector<Json> log = here.log("run");
  REQUIRE(log.size() == 5);
  for (const Json& line : log) {
    const int step = line["step"];
    const bool due = step % 2 == 0 || step == 5;
    CHECK(line.contains("val_loss") == due);
    CHECK(fs::exists(here / fmt::format("run/samples/step-{:08}.png", step)) == due);
  }

  const auto loss = [&](const std::string& more) -> double {
    return here.figures("eval", here / more)["val_loss"];
  };
  const double logged = log.back()["val_loss"];
  CHECK(std::abs(loss("run --batch-size 1") / logged - 1) < (on_cuda() ? 0x1p-8 : 1e-6));
  const double first = loss("run/model.safetensors --ema 0.5");
  const double second = loss("run --ema 0.9"), raw = loss("run --ema off");
  CHECK(first == loss("run"));
  CHECK(std::set{first, second, raw}.size() == 3);
  CHECK(here.run("eval", here / "run --ema 0.7").says("0.5, 0.9"));
  CHECK(here.run("eval", here / "run/model.safetensors --ema off").says("checkpoint"));
  CHECK(here.run("eval", here / "plain").says("--val-data"));
}

TEST_CASE("evaluation's files are checked before step 1", "[train]") {
  const Evaluated here;
  const auto refused = [&](const std::string& words, const std::string& cause) {
    const Outcome outcome = here.run("train", words + " --steps 1");
    return outcome.status == 1 && outcome.says(cause) && !fs::exists(here / "run");
  };
  write_file(here / "weights.pth", "not converted");
  CHECK(refused(here.training("run", "--inception " + here / "absent"), "fetch_inception.py"));
  CHECK(refused(here.training("run", "--inception " + here / "weights.pth"), "fetch_inception.py"));
  CHECK(refused(here.words("run", "--inception x"), "--val-data or --fid-reference"));
  CHECK(refused(here.words("run", "--inception x --fid-reference absent.npz"), "absent.npz"));
  CHECK(refused(here.training("run", "--guidance 2"), "--label-dropout"));

  write_file(here / "held/0/0.png", read_file(here / "held/0/0.png").substr(0, 60));
  CHECK(here.run("train", here.training("run", "--steps 1")).says("0.png"));
  CHECK(here.log("run").back()["val_count"] == 2);
}

TEST_CASE("a stop in the middle of FID loses nothing, and its checkpoint stays", "[train]") {
  if (!can_run_inception()) return;
  const Evaluated here;
  const std::string flags = here.training(
      "run", with_inception() + "--micro-batch 2 --fid-every 4 --checkpoint-every 1 --steps 7");
  // The grid is the last thing before FID's samples.
  const Outcome stopped = shell(
      fmt::format("{} & until [ -f {} ] || ! kill -0 $!; do sleep 0.01; done; kill $!; wait $!",
                  here.line("train", flags), here / "run/samples/step-00000004.png"));
  INFO(stopped.output);
  REQUIRE(stopped.status == 143);
  CHECK(here.log("run").at(3).contains("val_loss"));

  const Outcome resumed = here.run("train", flags);
  CHECK(resumed.says("as computed before"));
  REQUIRE(resumed.status == 0);
  const std::vector<Json> log = here.log("run");
  for (const Json& line : log)
    CHECK(line.contains("fid") == (line["step"] == 4 || line["step"] == 7));
  CHECK(log[3]["fid_count"] == 3);
  CHECK(log[3]["fid_protocol"] == "blog");
  CHECK(!fs::exists(here / "run/checkpoints/step-00000005.safetensors"));
  CHECK(here.figures("eval",
                     here / "run/checkpoints/step-00000004.safetensors --batch-size 2")["fid"] ==
        log[3]["fid"]);
}

TEST_CASE("fid takes images and statistics alike, and keeps protocols apart", "[host]") {
  const Evaluated here;
  NpzWriter writer(here / "held.npz");
  writer.begin("arr_0", "|u1", {3, 15, 20, 3});
  for (int i = 0; i < 3; ++i) {
    const Image image = pattern(20, 15, 20 + i);
    writer.write({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()});
  }
  writer.commit();
  for (int i = 0; i < 2; ++i) write_png(here / fmt::format("two/{}.png", i), pattern(20, 15, i));
  const auto fid = [&](const std::string& one, const std::string& other, const std::string& more) {
    return here.figures("fid", here / one + " " + here / other + " " + more);
  };

  const Json images = fid("two", "held", with_inception() + "--save-statistics " + here / "s.npz");
  CHECK(images["fid_count"] == 2);
  CHECK(images["fid_reference_count"] == 3);
  const double apart = images["fid"];
  CHECK(apart > 1e-3);
  CHECK(fid("held.npz", "s.npz", with_inception())["fid"] < 1e-9 * apart);
  CHECK(fid("s.npz", "s.npz", "")["fid"] < 1e-9 * apart);
  CHECK(here.run("fid", here / "two " + here / "s.npz").says("--inception"));
  CHECK(here.run("fid", here / "two " + here / "s.npz --fid-protocol adm").says("do not compare"));

  // The cache goes by the images' content.
  write_png(here / "held/0/0.png", pattern(20, 15, 30));
  CHECK(fid("s.npz", "held", with_inception())["fid"] > 1e-3 * apart);
}

TEST_CASE("evaluation gives the same figures on any number of GPUs", "[ranks]") {
  if (gpus_at_hand() < 2 || !can_run_inception()) return;
  const Evaluated here;
  const std::string flags = "--steps 3 --layers 2 --gpus 2 --ema-start 1 --ema-decay 0.5 ";
  REQUIRE(here.run("train", here.training("run", flags + "--eval-every 1")).status == 0);
  REQUIRE(here.train("plain", flags).status == 0);
  CHECK(here.same_tensors("run/model.safetensors", "plain/model.safetensors"));

  const std::string words = here / "run --batch-size 1" + with_inception();
  const Json alone = here.figures("eval", words + "--gpus 1");
  fs::remove_all(here / "cache");
  CHECK(here.figures("eval", words + "--gpus 2") == alone);
  CHECK(std::abs(here.log("run")[2]["val_loss"].get<double>() / alone["val_loss"].get<double>() -
                 1) < 0x1p-8);
}

TEST_CASE("sample draws chosen classes and seeds into each kind of file", "[train]") {
  const Evaluated here;
  REQUIRE(here.train("run", "--steps 3 --lr 0.01 --label-dropout 0.5").status == 0);
  const auto sample = [&](const std::string& out, const std::string& more) {
    return here.run("sample",
                    here / "run --sample-steps 2 --batch-size 1 --out " + here / out + more);
  };
  const auto picture = [&](const std::string& name) {
    return decode_image(read_file(here / name));
  };
  REQUIRE(sample("grid.png", " --class 1,0 --seeds 0,5,9").status == 0);
  CHECK(picture("grid.png").size() == ImageSize{24, 36});
  REQUIRE(sample("all.npz", " --class 1,0 --seeds 0,5 --count 2").status == 0);
  REQUIRE(sample("five", " --class 1,0 --seed 5 --count 2").status == 0);
  const Image second = picture("five/000001-class-0.png");
  CHECK((open_images({here / "all.npz"})->read(3).pixels == second.pixels));
  CHECK(std::equal(second.at(0, 0), second.at(0, 1), picture("grid.png").at(12, 12)));

  NpzReader reader(here / "all.npz");
  reader.next();
  CHECK(reader.numbers(reader.next().value()) == std::vector<double>{1, 0, 1, 0});

  REQUIRE(sample("guided", " --class 1,0 --seed 5 --count 2 --guidance 9 --solver heun").status ==
          0);
  CHECK((picture("guided/000001-class-0.png").pixels != second.pixels));
  CHECK(sample("bad.png", " --class 2").says("2 classes"));
  CHECK(sample("bad.png", " --guidance-interval 0.9,0.1").says("rising"));
}

TEST_CASE("fine-tuning with label dropout keeps the classes that were learnt", "[train]") {
  const Workspace here;
  REQUIRE(here.train("base", "--steps 1 --seed 1").status == 0);
  REQUIRE(
      here.train("run", "--steps 1 --lr 0 --label-dropout 0.1 --init " + here / "base").status ==
      0);
  const auto table = [&](const std::string& run, Index rows) {
    return SafetensorsFile(here / run + "/model.safetensors")
        .read<float>("class_embedder.weight", {rows, 64});
  };
  CHECK(std::ranges::equal(table("base", 2), std::span<const float>(table("run", 3)).first(128)));
}

}  // namespace
}  // namespace dither::test
