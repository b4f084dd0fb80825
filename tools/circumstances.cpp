#include "tools/circumstances.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "tools/checksum.h"
#include "tools/cluster/team.h"

namespace dither {
namespace {

constexpr const char* kBuild = "dither.build";
constexpr const char* kDevice = "dither.device";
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
  Metadata all{{kBuild, Checksum({{"program", read_file("/proc/self/exe")}}).text()},
               {kDevice, devices(trainer.device())},
               {kMicroBatch, fmt::to_string(trainer.micro_batch())},
               {"dither.data", summary_of(dataset)}};
  if (trainer.device().backend() == Backend::cpu) all["dither.processor"] = processor();
  return all;
}

void announce_changes(const SafetensorsFile& checkpoint, const Metadata& circumstances) {
  Metadata stored = checkpoint.metadata();
  stored.emplace(kBuild, "0.1.0");  // the release that did not record it
  for (const auto& [key, now] : circumstances) {
    if (!stored.contains(key) || stored[key] == now) continue;
    std::string name = key.substr(key.find('.') + 1);
    std::ranges::replace(name, '_', '-');
    announce("the {} changes from {} to {}, so the run may not equal an unbroken one bit for bit",
             name, stored[key], now);
  }
}

Index stored_micro_batch(const SafetensorsFile& checkpoint, const Device& device) {
  Metadata metadata = checkpoint.metadata();
  return metadata[kDevice] == devices(device) ? std::atoll(metadata[kMicroBatch].c_str()) : 0;
}

std::string summary_of(const Dataset& dataset) {
  return fmt::format("{} images in {} classes", dataset.size(), dataset.classes());
}

}  // namespace dither
