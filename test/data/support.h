// What the tests of data share.
#pragma once

#include <cstdlib>

#include "data/source.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {

// Each image's label, and its number in pattern().
using Contents = std::vector<std::pair<int, int>>;

inline Contents contents(const Dataset& dataset) {
  Contents all;
  for (Index i = 0; i < dataset.size(); ++i)
    all.emplace_back(dataset.label(i), dataset.read(i).pixels[1]);
  return all;
}

inline Contents contents(const std::string& path, const std::string& labels = "") {
  return contents(*open_data({path, labels}).train);
}

inline bool holds(const std::string& text, const std::string& words) {
  UNSCOPED_INFO(text);
  return text.find(words) != std::string::npos;
}

inline bool refused(const DataSettings& settings, const std::string& words) {
  return holds(error_of([&] { open_data(settings); }), words);
}

// A folder for sources, which also holds the cache of packs.
struct Sources : Scratch {
  Sources() { setenv("DITHER_CACHE", (*this / ".cache").c_str(), 1); }

  // Without waiting for the disk, as write_file does.
  void write(const std::string& name, std::string_view content) const {
    File(*this / name, "wb").write(content);
  }

  // They are numbered in this order.
  void write_images(const std::vector<std::string>& names) const {
    int number = 0;
    for (const std::string& name : names) write(name, encode_png(pattern(4, 4, number++)));
  }

  void run(const std::string& command) const {
    const Outcome outcome = shell(fmt::format("cd {} && {}", *this / "", command));
    INFO(outcome.output);
    REQUIRE(outcome.status == 0);
  }
};

}  // namespace dither::test
