#include "engine/variants.h"

#include <algorithm>

namespace dither {

const char* to_string(Family family) {
  return family == Family::hopper ? "hopper" : family == Family::ampere ? "ampere" : "portable";
}

const Variant& KernelChoices::pick(const std::string& choice, const Variants& variants) const {
  const auto wish = named.find(choice);
  const auto found = std::ranges::find_if(variants, [&](const Variant& variant) {
    if (wish != named.end()) return variant.name == wish->second;
    return variant.family != Family::portable && variant.family <= family;
  });
  return found == variants.end() ? variants.front() : *found;
}

}  // namespace dither
