#include "tools/measure/roofline.h"

#include <array>

#include "engine/device.h"

namespace dither {
namespace {

constexpr std::array kCards{
    Card{"h100", "NVIDIA H100 80GB HBM3", {989.4, 3350}, 81559, true},
    Card{"h100-pcie", "NVIDIA H100 PCIe", {756, 2000}, 81559, true},
    Card{"h200", "NVIDIA H200", {989.4, 4800}, 143771, true},
    Card{"a100", "NVIDIA A100-SXM4-80GB", {312, 2039}, 81920},
    Card{"a100-40", "NVIDIA A100-SXM4-40GB", {312, 1555}, 40960},
    Card{"l40s", "NVIDIA L40S", {362, 864}, 46068},
    Card{"rtx3090", "NVIDIA GeForce RTX 3090", {71, 936}, 24576},
    Card{"rtx4090", "NVIDIA GeForce RTX 4090", {165.2, 1008}, 24564},
    Card{"rtx5090", "NVIDIA GeForce RTX 5090", {209.5, 1792}, 32607},
};

}  // namespace

Index Card::room() const {
  constexpr Index kDriverAndContext = Index{1} << 30;
  return (mebibytes << 20) - kDriverAndContext - 2 * kCudaReserve;
}

std::span<const Card> cards() { return kCards; }

std::optional<Card> card_of(const std::string& device_name) {
  for (const Card& card : kCards) {
    if (device_name == card.device_name) return card;
  }
  return std::nullopt;
}

}  // namespace dither
