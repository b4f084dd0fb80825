#include "tools/runs/circumstances.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "tools/cli/checksum.h"
#include "tools/cluster/team.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

constexpr const char* kBuild = "dither.build";
constexpr const char* kDevice = "dither.device";
constexpr const char* kVariants = "dither.variants";
constexpr const char* kMicroBatch = "dither.micro_batch";

std::string devices(const Device& device) {
  return fmt::format("{} x {}", device.ranks().count, device.name());
}

// It decides which kernels the products get.
std::string processor() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(": ") + 2);
  }
  return "unknown";
}

}  // namespace

Metadata circumstances_of(const Trainer& trainer, const Dataset& dataset) {
  Metadata all{{kBuild, program_checksum()},
               {kDevice, devices(trainer.device())},
               {kMicroBatch, fmt::to_string(trainer.micro_batch())},
               {"dither.data", summary_of(dataset)}};
  if (trainer.device().backend() == Backend::cpu) all["dither.processor"] = processor();
  const KernelChoices& kernels = trainer.kernels();
  all["dither.kernel_family"] = kernels.named.empty() ? to_string(kernels.family) : "tried";
  if (!kernels.named.empty()) all[kVariants] = to_text(kernels);
  return all;
}

void announce_changes(const SafetensorsFile& checkpoint, const Metadata& circumstances) {
  Metadata stored = checkpoint.metadata();
  stored.emplace(kBuild, "0.1.0");  // the release that did not record it
  for (const auto& [key, now] : circumstances) {
    // Variants that change are named when they are chosen.
    if (key == kVariants || !stored.contains(key) || stored[key] == now) continue;
    std::string name = key.substr(key.find('.') + 1);
    std::ranges::replace(name, '_', '-');
    announce("the {} changes from {} to {}, so the run may not equal an unbroken one bit for bit",
             name, stored[key], now);
  }
}

void recall_circumstances(const SafetensorsFile& checkpoint, const Device& device,
                          StepSettings& settings) {
  Metadata metadata = checkpoint.metadata();
  if (metadata[kDevice] != devices(device)) return;
  settings.earlier_micro_batch = std::atoll(metadata[kMicroBatch].c_str());
  settings.earlier_kernels = metadata[kVariants];
}

std::string summary_of(const Dataset& dataset) {
  return fmt::format("{} images in {} classes", dataset.size(), dataset.classes());
}

}  // namespace dither
