// target = source + addend, each in fp32 or bf16. A thread owns a pack. Bound by memory; rounds
// once, on the store.
#include "kernels/copy/copy.h"
#include "kernels/core/launch.cuh"

namespace dither::kernels {
namespace {

__device__ Pack load_term(const In& term, Place place) {
  if (!term) return {};
  return term.dtype == DType::f32 ? load(term.at<float>(place)) : load(term.at<bf16>(place));
}

__global__ void copy(DITHER_ARGS Copy args) {
  Place place;
  if (!find_pack(args.target, place)) return;
  const Pack source = load_term(args.source, place);
  const Pack addend = load_term(args.addend, place);
  const Pack sum = make_pack([&](int i) { return source[i] + addend[i]; });
  if (args.target.dtype == DType::f32) {
    store(args.target.at<float>(place), sum);
  } else {
    store(args.target.at<bf16>(place), sum);
  }
}

}  // namespace

void run(const Cuda& cuda, const Copy& args) {
  for (const AnyView& view : {AnyView(args.source), AnyView(args.addend), AnyView(args.target)}) {
    require_packs(args.kName, view.dtype == DType::f32 ? DType::f32 : DType::bf16, {view});
  }
  launch_packs(cuda, copy, args, args.target);
}

}  // namespace dither::kernels
