// tools/feed_log.py, with a stand-in for wandb that prints what it is given.
#include "test/support/workspace.h"

namespace dither::test {
namespace {

constexpr const char* kWandb = R"(
Image = lambda path: path.split("/")[-1]
class init:
    def __init__(self, project, name, group, config): print(project, name, config)
    def define_metric(self, name, step_metric): pass
    def log(self, figures): print(figures, flush=True)
    def finish(self): print("finish")
)";

TEST_CASE("the bridge feeds each figure once, though the log is torn and rewritten", "[host]") {
  const Scratch here;
  write_file(here / "wandb.py", kWandb);
  write_file(here / "run/config.json", R"({"muon": true})");
  write_file(here / "run/samples/step-00000002.png", "");
  write_file(here / "run/metrics.jsonl", R"({"step": 1, "loss": 4}
{"step": 2, "loss": 3, "train_seconds": 1}
{"step": 2, "fid": 9, "protocol": "blog"}
{"step": 3, "lo)");
  write_file(here / "continued", R"({"step": 1, "loss": 4}
{"step": 2, "loss": 3, "train_seconds": 2, "fid": 9, "val_loss": 5}
{"step": 3, "loss": null}
)");
  const Outcome outcome = shell(fmt::format(
      "cd {}; see() {{ for i in $(seq 3000); do grep -qs $1 fed && break; sleep 0.01; done; }}; "
      "PYTHONPATH=. python3 '{}' run --wandb mine --follow >fed & "
      "see samples; cat continued >run/metrics.jsonl; see nan; kill $!; wait $! && cat fed",
      here / "", DITHER_SOURCE "/tools/feed_log.py"));
  CHECK(outcome.output == R"(mine run {'muon': True}
{'step': 1, 'loss': 4.0}
{'step': 2, 'loss': 3.0, 'train_seconds': 1.0}
{'step': 2, 'fid': 9.0}
{'step': 2, 'samples': 'step-00000002.png'}
{'step': 2, 'val_loss': 5.0}
{'step': 3, 'loss': nan}
finish
)");
}

}  // namespace
}  // namespace dither::test
