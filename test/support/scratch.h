// What the tests of files and commands share.
#pragma once

#include <string>

#include "data/image.h"
#include "engine/safetensors.h"

namespace dither::test {

// A new folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  // Makes the folders that lead to it.
  std::string operator/(const fs::path& name) const;

 private:
  fs::path root_;
};

// The folder that holds this program, `dither` and the parity cases.
fs::path program_folder();

struct Outcome {
  int status;
  std::string output;  // both streams

  bool says(const std::string& words) const { return output.find(words) != std::string::npos; }
};
Outcome shell(const std::string& command);
// The command line that starts `dither` with these words, on the device under test.
std::string dither_line(const std::string& command, const std::string& words);
Outcome dither(const std::string& command, const std::string& words);

// How many GPUs the tests of several ranks may use: DITHER_TEST_GPUS, or 1.
int gpus_at_hand();

// The message of the Error that `action` throws, or "".
std::string error_of(const std::function<void()>& action);

// Smooth in places and sharp in others, and different for each `number`.
Image pattern(Index width, Index height, int number = 0);

// An IDX file of bytes.
std::string idx_file(const std::vector<int>& dimensions, const std::string& values);

// A safetensors file with this header.
std::string safetensors_file(const std::string& header, const std::string& values = "");

}  // namespace dither::test
