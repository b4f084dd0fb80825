// What is to be tried on the card, and what came of it.
#pragma once

#include "models/dit.h"
#include "optim/config.h"
#include "tools/output/figures.h"

namespace dither {

// The choices that a program makes, with the sizes at which it makes them.
struct TuningJob {
  DitConfig model;
  OptimizerConfig optimizer;
  Mode mode = Mode::training;
  std::vector<Index> batches;   // a variant is checked at each, and timed at the first
  std::vector<Choice> choices;  // only their names are passed on
  Family most = Family::portable;

  // Holds nothing that could not change the outcome, so it also serves as the cache's key.
  Figures to_json() const;
  static TuningJob from_json(const Figures& json);
};

struct Verdict {
  static constexpr const char* kRight = "ok";

  std::string choice, variant, outcome;
  double ms = 0;

  bool right() const { return outcome == kRight; }
};
using Verdicts = std::vector<Verdict>;
void to_json(Figures& json, const Verdict& verdict);
void from_json(const Figures& json, Verdict& verdict);

const Verdict* find_verdict(const Verdicts& verdicts, const std::string& choice,
                            const std::string& variant);
// For each choice the fastest that is right, and the portable one where there is none.
KernelChoices fastest(const Verdicts& verdicts);

}  // namespace dither
