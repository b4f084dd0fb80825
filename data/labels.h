// From what a source calls its classes to their numbers.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kernels/core/portable.h"

namespace dither {

constexpr Index kMaxClasses = 1'000'000;

struct Classes {
  Index count = 0;
  std::vector<std::string> names;  // of each, or of none
  // Whether the source gave numbers. If not, they follow the sorted names.
  bool numbered = false;
};

struct Labels {
  std::vector<std::int32_t> values;
  Classes classes;
};

// Takes the labels of one split, image by image. `image` is named in errors.
class LabelCollector {
 public:
  void add_number(Index label, std::string_view image);
  void add_name(std::string_view name, std::string_view image);
  // A number if it reads as one, and otherwise a name.
  void add_text(std::string_view text, std::string_view image);

  // `known_names` are those of the numbers, if the source has a list of them.
  Labels finish(std::vector<std::string> known_names = {});

 private:
  std::vector<std::int32_t> values_;
  std::map<std::string, std::int32_t, std::less<>> places_;  // in the order of their first use
};

// Renumbers held-out labels, so that they mean what the training split's do.
void share_classes(const Classes& training, Labels& held_out);

}  // namespace dither
