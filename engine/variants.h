// Several ways to do one thing on a GPU. They are chosen between while tracing, before memory is
// planned, so each can keep its own tensors for the backward pass.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dither {

// A card that runs one of these also runs those before it.
enum class Family {
  portable,  // small kernels around cuBLASLt, which define what the others must equal
  ampere,    // our own products on mma.sync
  hopper,    // wgmma and TMA
};

const char* to_string(Family family);

struct Variant {
  const char* name;
  Family family;
  std::function<void()> trace;  // appends its launches
};
// The portable one comes first, and the others in the order in which they are expected to be fast.
using Variants = std::vector<Variant>;

struct KernelChoices {
  // Where none is named: the first variant, other than the portable ones, that this family allows.
  Family family = Family::portable;
  // Names of variants, by the names of their choices.
  std::map<std::string, std::string> named;

  const Variant& pick(const std::string& choice, const Variants& variants) const;
};

// A choice that a program has made. Its name has the sizes of one image, and none of the batch.
struct Choice {
  std::string name;
  std::vector<std::pair<std::string, Family>> variants;
  std::string taken;
  std::size_t depth;  // how many others it lies within
};

}  // namespace dither
