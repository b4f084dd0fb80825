#pragma once

#include <memory>
#include <optional>
#include <string>

#include "data/image.h"
#include "data/labels.h"
#include "data/survey.h"

namespace dither {

// One split: labelled images that any thread can read in any order.
class Dataset {
 public:
  virtual ~Dataset() = default;

  Index size() const { return std::ssize(labels.values); }
  Index classes() const { return labels.classes.count; }
  std::int32_t label(Index i) const { return labels.values[i]; }

  // These two throw an Error if the image cannot be had.
  Image read(Index i) const { return decode_image(file(i), turning); }
  virtual std::string file(Index i) const = 0;
  // For messages.
  virtual std::string name(Index i) const = 0;
  // Says that the image will soon be read. Does not wait.
  virtual void expect(Index /*i*/) const {}

  Labels labels;
  Turning turning = Turning::all;
  std::optional<Survey> survey;  // which a pack holds
};

// What a source holds besides its splits.
struct Findings {
  std::string form;
  Skipped strays;
  std::string validation_problem;  // why a held-out split was left out
  std::string warning;
  bool uses_label_file = false;
  bool held_out_uses_label_file = false;
};

struct Data : Findings {
  std::unique_ptr<Dataset> train, validation;  // the second may be null
  fs::path pack;                               // if they are read from one
  Index cropped_to = 0;                        // if its images are no longer the source's files
};

}  // namespace dither
