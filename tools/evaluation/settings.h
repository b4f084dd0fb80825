// What a user can set about sampling and evaluation.
#pragma once

#include "models/inception_input.h"
#include "models/sampler.h"
#include "tools/settings/settings.h"

namespace dither {

// As many as papers compare.
constexpr Index kFidSamples = 50'000;
constexpr Index kMostSamples = 100'000'000;

struct SamplerSettings {
  Index steps = kDefaultSampleSteps;
  Solver solver;

  Flags flags();
  void validate(const DitConfig& model) const;
  // Such as "euler, 50 steps".
  std::string text() const;
};

struct FidSettings {
  enum class Protocol { automatic, blog, adm };

  std::string inception;
  Protocol protocol = Protocol::automatic;

  Flags flags();
  std::optional<FidProtocol> asked_protocol() const;
};

struct EvaluationSettings {
  Index val_count = 2048;
  FidSettings fid;
  std::string fid_reference;  // by default the held-out images
  Index fid_count = 0;        // 0 leaves it to the reference
  Index seed = 0;
  SamplerSettings sampler;

  Flags flags();
  bool wants_fid() const { return !fid.inception.empty(); }
};

}  // namespace dither
