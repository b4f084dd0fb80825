// Reports, on logs whose figures can be worked out by hand.
#include "tools/report/report.h"

#include <cmath>

#include "test/support/workspace.h"
#include "tools/report/chart.h"
#include "tools/report/log.h"
#include "tools/report/markup.h"

namespace dither::test {
namespace {

using namespace report;

bool near(const Figures& value, double expected) {
  UNSCOPED_INFO(value << " against " << expected);
  return std::abs(value.get<double>() - expected) <= 1e-9 * std::abs(expected);
}

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string log_line(int step, double loss, double seconds) {
  return fmt::format(R"({{"step": {}, "loss": {}, "grad_norm": 1, "train_seconds": {}}})"
                     "\n",
                     step, loss, seconds);
}

// The loss falls from `end` + `fall` to `end`, in a straight line over 100 steps.
struct Course {
  double end, fall = 0, seconds_per_step = 1;
  int steps = 100;
  std::string tail;
};

struct Runs : Scratch {
  void add(const std::string& name, const std::string& flags, const Course& course) const {
    std::string log;
    for (int step = 1; step <= course.steps; ++step) {
      log += log_line(step, course.end + course.fall * (100 - step) / 100,
                      step * course.seconds_per_step);
    }
    write_file(*this / ("runs/" + name + "/metrics.jsonl"), log + course.tail);
    write_file(*this / ("runs/" + name + "/config.json"),
               fmt::format(R"({{"steps": 100, {}}})", flags));
  }
  Figures tables(std::optional<double> target = {}) const {
    return write_report({*this / "runs"}, *this / "page.html", target);
  }
};

Log log_of(const std::string& text) {
  const Scratch here;
  write_file(here / "metrics.jsonl", text);
  return read_log(here / "metrics.jsonl");
}

constexpr const char* kDivergence =
    R"({"step": 100, "loss": null, "grad_norm": null, "train_seconds": 100})";

TEST_CASE("a curve has the mean of the last tenth of the steps, and few points", "[host]") {
  std::string text;
  for (int step = 1; step <= 60'001; ++step) text += log_line(step, step == 3 ? 1e30 : step, step);
  const Curve loss = log_of(text).curves[kLoss];
  CHECK(loss.at(1).value == 1);
  CHECK(loss.at(1000).value == 950.5);
  CHECK(loss.at(60'001).value == 57'501.5);  // of 5,000 steps
  CHECK(loss.at(60'001).seconds == 60'001);
  CHECK(loss.size() == 999 + 900 + 501 + 1);
}

TEST_CASE("an evaluation counts on its step's line, or on any later one", "[host]") {
  const Log log = log_of(R"({"step": 1, "loss": 4, "train_seconds": 2, "val_loss": 5}
{"step": 2, "loss": 3, "train_seconds": 4, "other": {"loss": "x", "list": [1]}}
{"step": 2, "val_loss": 6, "fid": 70, "protocol": "blog"}
{"step": 3, "loss": 2, "train_seconds": 6, "val_loss": null}
{"step": 1, "fid": 90}
)");
  CHECK(log.last_step == 3);
  CHECK(!log.diverged);
  CHECK(log.curves[kLoss].at(2).value == 3);
  CHECK(log.curves[kValidationLoss].size() == 2);
  CHECK(log.curves[kValidationLoss].at(1).value == 5);
  CHECK(log.curves[kFid].at(1).seconds == 2);
  CHECK(log.curves[kFid].at(2).seconds == 4);
  CHECK(log.curves[kFid].at(2).value == 70);
}

TEST_CASE("a log may be torn or saved by an editor, but not wrong", "[host]") {
  const std::string first = log_line(1, 4, 1), second = log_line(2, 3, 2);
  CHECK(log_of(first + second.substr(0, 20)).last_step == 1);
  CHECK(log_of(first + std::string(2'000'000, '\0') + second).last_step == 1);
  CHECK(log_of("\xef\xbb\xbf" + first + "\r\n" + second.substr(0, second.size() - 1)).last_step ==
        2);
  const auto error = [&](const std::string& line) {
    return error_of([&] { log_of(second + line + "\n"); });
  };
  CHECK(has(error("step,loss"), "line 2: it is not JSON"));
  CHECK(has(error(R"({"step": 3, "loss": "low"})"), "line 2: it is not JSON with numbers"));
  CHECK(has(error(R"({"loss": 1})"), "no whole number as its step"));
  CHECK(has(error(R"({"step": 3, "loss": 1})"), "no train_seconds"));
  CHECK(has(error(first), "step 1 follows step 2"));
  CHECK(has(error(std::string(2'000'000, '[')), "longer than 1 MiB"));
}

TEST_CASE("a report takes seeds together, and holds the best rates against Adam", "[host]") {
  const Runs here;
  here.add("a", R"("lr": 1e-3, "seed": 0)", {1, 1});
  here.add("b", R"("lr": 0.001, "seed": 1, "micro-batch": 2)", {2, 1});
  here.add("c", R"("lr": 1e-3, "seed": 2, "muon-lr": 1)", {3, 1});
  here.add("d", R"("lr": 2e-3)", {2.5, 1});
  here.add("e", R"("muon": true, "muon-lr": 2e-3)", {4, 1, 1.25});
  here.add("f", R"("muon": true)", {1.495, 1, 1.25});
  here.add("g", R"("muon": true, "muon-lr": 8e-3)", {0.1, 1, 1.25});
  here.add("h", R"("muon": true, "muon-lr": 8e-3, "seed": 1)", {0.1, 1, 1.25, 99, kDivergence});
  Figures tables = here.tables();

  // Steps 91 to 100 lie 0.045 above the end, on average.
  const Figures adam = tables["best"][0], muon = tables["best"][1];
  CHECK(adam["runs"] == 3);
  CHECK(near(adam["loss"], 2.045));
  CHECK(near(adam["loss_sd"], 1));
  CHECK(adam["note"] == "some rates have fewer seeds");
  CHECK(muon["muon_lr"] == 4e-3);
  CHECK(near(muon["loss_over_adam"], 1.54 / 2.045));

  // Muon has 2.015 over steps 46 to 50, and 2.045 over steps 43 to 47.
  tables = here.tables(2.02);
  CHECK(tables["target"][0]["note"] == "not reached");
  CHECK(tables["target"][1]["steps"] == 50);
  tables = here.tables(2.048);
  CHECK(near(tables["target"][1]["hours"], 47 * 1.25 / 3600));
  CHECK(near(tables["target"][1]["steps_over_adam"], 0.47));
  CHECK(near(tables["target"][1]["hours_over_adam"], 0.47 * 1.25));
  CHECK(near(tables["cost"][1]["overhead"], 0.25));
  CHECK(tables["settings"].back()["setting"] == "Muon, muon-lr 0.008 (1 of 2 diverged)");
  CHECK(has(read_file(here / "page-files/curves.csv"),
            "\"Adam, lr 0.001\",\"loss\",100,0.02777778,3,2.045,1,1.045,3.045\n"));
  CHECK(has(read_file(here / "page.html"), read_file(here / "page-files/loss-rate.svg")));
}

TEST_CASE("rates are ranked at one step, by the most telling figure that all have", "[host]") {
  const Runs here;
  here.add("a", R"("lr": 1e-3)", {1, 1, 1, 90, R"({"step": 50, "fid": 30})"});
  here.add("b", R"("lr": 2e-3)", {0.9, 1, 1, 60});
  Figures best = here.tables()["best"][0];
  CHECK((best["lr"] == 2e-3 && best["step"] == 60 && best["chosen_by"] == "loss"));
  CHECK(best["note"] == "the highest rate tried");
  CHECK(fs::exists(here / "page-files/rates-1-fid-time.svg"));

  here.add("b", R"("lr": 2e-3)", {0.9, 1, 1, 60, R"({"step": 50, "fid": 40})"});
  best = here.tables()["best"][0];
  CHECK((best["lr"] == 1e-3 && best["step"] == 50 && best["fid"] == 30));

  here.add("a", R"("lr": 1e-3)", {1});
  here.add("b", R"("lr": 2e-3)", {0.5, 0, 1, 3});
  best = here.tables()["best"][0];
  CHECK((best["lr"] == 1e-3 && best["note"] == "some rates have not finished"));
  CHECK(!fs::exists(here / "page-files/rates-1-fid-time.svg"));
}

TEST_CASE("Muon is held against the Adam of its own model, and times on one device", "[host]") {
  const Runs here;
  here.add("a", R"("heads": 16)", {2});
  here.add("b", R"("heads": 16, "muon": true, "muon-scale": "rms")", {1});
  here.add("c", R"("heads": 2)", {4});
  here.add("d", R"("heads": 2, "muon": true)", {3});
  for (const char* run : {"a", "b"}) {
    write_file(
        here / fmt::format("runs/{}/checkpoints/step-00000100.safetensors", run),
        safetensors_file(fmt::format(R"({{"__metadata__": {{"dither.device": "{}"}}}})", run)));
  }
  const Figures tables = here.tables();
  CHECK(tables["best"][1]["optimizer"] == "Muon (spectral), width 256");
  CHECK(near(tables["best"][1]["loss_over_adam"], 0.75));
  CHECK(tables["best"][3]["optimizer"] == "Muon (rms), width 2048");
  CHECK(near(tables["best"][3]["loss_over_adam"], 0.5));
  CHECK(tables["cost"][1]["overhead"] == 0);
  CHECK(tables["cost"][3]["overhead"].is_null());
  CHECK(tables["target"][3]["hours_over_adam"].is_null());
}

TEST_CASE("runs that differ only in how they ran are not taken for seeds", "[host]") {
  const Runs here;
  here.add("a", R"("micro-batch": 2)", {1});
  here.add("b", R"("micro-batch": 4)", {1});
  CHECK(here.tables()["best"][1]["optimizer"] == "Adam, micro-batch 4");
}

TEST_CASE("a report is made even if every run diverged at once", "[host]") {
  const Runs here;
  here.add("a", R"("seed": 0)", {1, 0, 1, 0, kDivergence});
  const Figures tables = here.tables();
  CHECK(tables["best"].empty());
  CHECK(tables["runs"][0]["state"] == "diverged");
}

TEST_CASE("a user's text stays text in a report", "[host]") {
  const Runs here;
  here.add("<script>\xff", R"("data": "<b>&\u0001")", {1});
  here.add("b", R"("data": "x")", {1});
  CHECK(has(here.tables().dump(), "<script>\xef\xbf\xbd"));
  for (const char* file : {"page.html", "page-files/loss-steps.svg"}) {
    const std::string text = read_file(here / file);
    CHECK(has(text, "data &#60;b&#62;&#38; , lr"));
    CHECK(!has(text, "<script"));
  }
  CHECK(csv_body(Figures::parse(R"([{"a": "=1+\"2\",", "b": -1, "c": null}])")) ==
        "\"'=1+\"\"2\"\",\",-1,\n");
}

TEST_CASE("a wild line does not flatten the others in a chart", "[host]") {
  Chart chart{.ceiling = 2};
  for (const double y : {1.0, 1.4, 1e30})
    chart.lines.push_back({"", 0, {{0, y, y, y}, {400'000, y, y, y}}});
  const std::string svg = to_svg(chart);
  CHECK(has(svg, ">1.20</text>"));
  CHECK(has(svg, ">400k</text>"));
  CHECK(has(svg, R"(points="64.0,319.1 606.4,319.1 ")"));
}

TEST_CASE("base64 pads its last group", "[host]") {
  CHECK(base64("Dit") == "RGl0");
  CHECK(base64("Dith") == "RGl0aA==");
  CHECK(base64("\xfb\xff") == "+/8=");
}

TEST_CASE("report takes many folders, and makes a page that needs no other file", "[host]") {
  const Workspace here;
  REQUIRE(here.train("adam", "--steps 3").status == 0);
  REQUIRE(here.train("muon", "--steps 3 --muon").status == 0);
  fs::rename(here / "muon", here / "muon, too");
  const auto report = [&](const std::string& words) {
    return shell(fmt::format("cd {} && '{}' report {}", here / "",
                             (program_folder() / "dither").string(), words));
  };
  REQUIRE(report("adam 'muon, too' ./adam/ --out new/page.html --json >tables.json").status == 0);
  const Figures runs = Figures::parse(read_file(here / "tables.json"))["runs"];
  REQUIRE(runs.size() == 2);
  CHECK(near(runs[1]["loss"], here.log("muon, too")[2]["loss"]));
  const std::string page = read_file(here / "new/page.html");
  CHECK(has(page, "src=\"data:image/jpeg;base64,/9j/"));
  CHECK(!has(page, "href"));

  CHECK(report("adam absent").says("absent does not exist"));
  CHECK(report("data").says("no run has logged a step in data"));
  CHECK(report("adam --out adam/metrics.jsonl").says("should end in .html"));
}

}  // namespace
}  // namespace dither::test
