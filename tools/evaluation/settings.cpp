#include "tools/evaluation/settings.h"

#include <fmt/format.h>

#include "kernels/core/error.h"

namespace dither {
namespace {

Flag interval_flag(Solver& solver) {
  const auto set = [&solver](const std::string& text) {
    const std::vector<double> ends = parse_list("guidance-interval", text, kFromZero);
    require(ends.size() == 2 && ends[0] < ends[1] && ends[1] <= 1,
            "--guidance-interval takes two rising values of t from 0 to 1, such as 0.1,1; not '{}'",
            text);
    solver.guided_from = ends[0];
    solver.guided_until = ends[1];
  };
  return {"guidance-interval",
          "The values of t between which guidance applies; t = 0 is noise",
          Flag::Kind::text,
          "FROM,TO",
          set,
          [&solver] { return fmt::format("{},{}", solver.guided_from, solver.guided_until); }};
}

}  // namespace

Flags SamplerSettings::flags() {
  return {sample_steps_flag(steps),
          choice_flag("solver", solver.heun, {"euler", "heun"}, "Heun costs twice as much a step"),
          number_flag("guidance", solver.guidance, kFromZero, "SCALE",
                      "Classifier-free guidance, for a model with label dropout; 1 is none"),
          interval_flag(solver)};
}

void SamplerSettings::validate(const DitConfig& model) const {
  require(solver.guidance == 1 || model.label_dropout > 0,
          "--guidance needs a model that is trained with --label-dropout");
}

std::string SamplerSettings::text() const {
  const std::string guidance = fmt::format(", guidance {} on {} to {}", solver.guidance,
                                           solver.guided_from, solver.guided_until);
  return fmt::format("{}, {} steps{}", solver.heun ? "heun" : "euler", steps,
                     solver.guidance == 1 ? "" : guidance);
}

Flags FidSettings::flags() {
  return {path_flag("inception", inception, "Its weights for FID, from tools/fetch_inception.py"),
          choice_flag("fid-protocol", protocol, {"auto", "blog", "adm"},
                      "auto is adm against published statistics, and otherwise blog")};
}

std::optional<FidProtocol> FidSettings::asked_protocol() const {
  if (protocol == Protocol::automatic) return std::nullopt;
  return protocol == Protocol::blog ? FidProtocol::blog : FidProtocol::adm;
}

Flags EvaluationSettings::flags() {
  return Flags{integer_flag("val-count", val_count, 0, kMostSamples,
                            "The most held-out images in the validation loss")} +
         fid.flags() +
         Flags{path_flag("fid-reference", fid_reference,
                         "Images or statistics; by default the held-out images"),
               integer_flag("fid-count", fid_count, 2, kMostSamples,
                            "Samples; by default one for each held-out image, or 50,000"),
               integer_flag("eval-seed", seed, 0, kMaxSeed,
                            "Decides the noise of the validation loss and of FID's samples")} +
         sampler.flags();
}

}  // namespace dither
