// What the rungs have in common: the two halves of the formula, for a value or for a pack. They
// round where ../cuda.cu does.
#pragma once

#include "kernels/ada_norm/ladder/ladder.h"
#include "kernels/ada_norm/math.h"
#include "kernels/core/launch.cuh"
#include "kernels/core/pack.cuh"
#include "kernels/core/reduce.cuh"

namespace dither::kernels::ladder {

// kLanes neighbouring threads own each row.
template <int kLanes>
void launch_rows(const Cuda& cuda, void (*kernel)(AdaNorm), const AdaNorm& args) {
  require_packs(args.kName, DType::bf16,
                {args.x, args.gate, args.branch, args.shift, args.scale, args.stream, args.y});
  require_that(args.kName, args.x.cols <= kMaxNormWidth, "rows are too wide");
  launch(cuda, kernel, args, ceil_div(args.x.batch * args.x.rows * kLanes, kBlock));
}

template <int kLanes>
struct Row {
  const AdaNorm& args;
  unsigned number = blockIdx.x * (kBlock / kLanes) + threadIdx.x / kLanes;
  unsigned image = number / static_cast<unsigned>(args.x.rows);
  unsigned token = number % static_cast<unsigned>(args.x.rows);

  __device__ bool exists() const { return image < args.x.batch; }
  template <class Void>
  __device__ auto* of(const View<Void>& view) const {
    return view.template at<bf16>({image, token});
  }
  __device__ const bf16* of_image(const In& view) const { return view.at<bf16>({image}); }
  // Once the first half is done.
  __device__ const bf16* stream() const { return args.stream ? of(args.stream) : of(args.x); }

  // stream = x + gate · branch
  __device__ float add_value(int col) const {
    const float x = of(args.x)[col];
    if (!args.branch) return x;
    const bf16 sum = add_gated(x, of_image(args.gate)[col], of(args.branch)[col]);
    of(args.stream)[col] = sum;
    return sum;
  }
  __device__ uint4 add_pack(int col) const {
    const uint4 bits = *reinterpret_cast<const uint4*>(of(args.x) + col);
    if (!args.branch) return bits;
    const Pack x = widen<bf16>(bits), gate = load(of_image(args.gate) + col);
    const Pack branch = load(of(args.branch) + col);
    const uint4 sum =
        round_pack<bf16>(make_pack([&](int i) { return add_gated(x[i], gate[i], branch[i]); }));
    ptx::store_global(of(args.stream) + col, sum);
    return sum;
  }

  // From this lane's parts of Σ stream and Σ stream².
  __device__ Moments moments(float sum, float squares) const {
    const Moments found = moments_from_sums(lane_sum<kLanes>(sum), lane_sum<kLanes>(squares),
                                            1.0F / args.x.cols, args.norm);
    if (args.moments && threadIdx.x % kLanes == 0)
      *reinterpret_cast<Moments*>(args.moments.at<float>({image, token})) = found;
    return found;
  }

  // y = norm(stream) · (1 + scale) + shift
  __device__ void finish_value(int col, float value, Moments moments) const {
    of(args.y)[col] =
        modulate(moments.normalise(value), of_image(args.shift)[col], of_image(args.scale)[col]);
  }
  __device__ void finish_pack(int col, const Pack& values, Moments moments) const {
    const Pack shift = load(of_image(args.shift) + col), scale = load(of_image(args.scale) + col);
    store(of(args.y) + col, make_pack([&](int i) {
            return modulate(moments.normalise(values[i]), shift[i], scale[i]);
          }));
  }
};

}  // namespace dither::kernels::ladder
