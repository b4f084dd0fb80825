#include "tools/trials/variations.h"

#include <algorithm>

namespace dither {

std::vector<Variation> Variations::of(Device& device, const Trial::Recipe& recipe) {
  const std::vector<Choice> choices = Trial::choices(device, recipe);
  if (forced_ && !choices.empty()) return {{to_string(*forced_), {*forced_}}};
  std::vector<Variation> all{{device.backend() == Backend::cpu ? "cpu" : "portable"}};
  for (const Choice& choice : choices) {
    if (!seen_.insert(choice.name).second) continue;
    for (const auto& [name, family] : std::span(choice.variants).subspan(1)) {
      if (family > at_hand_) continue;
      auto same = std::ranges::find(all, name, &Variation::name);
      if (same == all.end()) same = all.insert(same, {name});
      same->kernels.named[choice.name] = name;
    }
  }
  return all;
}

}  // namespace dither
