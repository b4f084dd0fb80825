// stream = x + gate · branch;  y = norm(stream) · (1 + scale) + shift
// in bf16 [images, tokens, width].
//
// A block owns a slab of one image's tokens. A thread owns the same eight columns of every token
// that it visits, so the modulation, and in the backward pass its gradient, stay in registers.
// threadIdx.x runs along the row, threadIdx.y across tokens.
//
// Bound by memory: four tensors move forward and six backward, each once. To keep enough loads in
// flight, a thread takes kTokens tokens at a time.
//
// The stream is rounded before it is normalised, so that the backward pass sees the same values.
// All else rounds once, on its store.
#include "kernels/ada_norm/math.h"
#include "kernels/core/reduce.cuh"

namespace dither::kernels {
namespace {

constexpr int kTokens = 2;
constexpr int kForwardSlab = 16;
constexpr int kMaxThreads = kMaxNormWidth / kPack;

// A thread's part of its block's slab.
struct Share {
  Index image, slab;
  int col, first, end;
  bool has_columns;  // a row need not fill its last warp

  __device__ Share(const Shape& shape, int slab_tokens) {
    const auto slabs = static_cast<unsigned>(ceil_div(shape.rows, slab_tokens));
    image = blockIdx.x / slabs;
    slab = blockIdx.x % slabs;
    col = threadIdx.x * kPack;
    first = slab * slab_tokens;
    end = min(first + slab_tokens, static_cast<int>(shape.rows));
    has_columns = col < shape.cols;
  }

  __device__ int stride() const { return blockDim.y * kTokens; }
  __device__ Place place(int base, int t) const {
    return {image, base + t * blockDim.y + threadIdx.y, col};
  }
  __device__ bool owns(Place place) const { return has_columns && place.row < end; }

  // Zeros where the thread has no values, so that it can still take part in the sums.
  __device__ uint4 fetch(const In& view, Place place) const {
    return view && owns(place) ? *reinterpret_cast<const uint4*>(view.at<bf16>(place)) : uint4{};
  }
  __device__ Pack modulation(const In& view) const {
    return widen<bf16>(fetch(view, {image, 0, col}));
  }
};

// Replaces each pair of terms by the sums over its row of threads.
__device__ void sum_along_rows(float2 (&terms)[kTokens]) {
  __shared__ float2 warp_sums[kMaxThreads / kWarp][kTokens];
#pragma unroll
  for (float2& term : terms) term = {lane_sum(term.x), lane_sum(term.y)};
  const int warps = blockDim.x / kWarp;
  if (warps == 1) return;

  auto* row = warp_sums + threadIdx.y * warps;
  __syncthreads();  // the previous call's readers are done
#pragma unroll
  for (int t = 0; t < kTokens; ++t) {
    if (threadIdx.x % kWarp == 0) row[threadIdx.x / kWarp][t] = terms[t];
    terms[t] = {};
  }
  __syncthreads();
#pragma unroll 1
  for (int warp = 0; warp < warps; ++warp) {
#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      terms[t] = {terms[t].x + row[warp][t].x, terms[t].y + row[warp][t].y};
    }
  }
}

// The sum over threadIdx.y, in the threads where that is 0.
__device__ Pack sum_across_rows(Pack sum, bool first_call) {
  // In halves, because whole packs side by side would meet in the same banks.
  __shared__ float4 halves[2][kMaxThreads];
  if (!first_call) __syncthreads();  // the previous call's readers are done
  const int own = threadIdx.y * blockDim.x + threadIdx.x;
  halves[0][own] = {sum[0], sum[1], sum[2], sum[3]};
  halves[1][own] = {sum[4], sum[5], sum[6], sum[7]};
  __syncthreads();
#pragma unroll 1
  for (int y = 1; threadIdx.y == 0 && y < blockDim.y; ++y) {
    const float4 a = halves[0][y * blockDim.x + own], b = halves[1][y * blockDim.x + own];
    const Pack other{{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
    sum = make_pack([&](int i) { return sum[i] + other[i]; });
  }
  return sum;
}

__global__ void __launch_bounds__(kMaxThreads) ada_norm_forward(DITHER_ARGS AdaNorm args) {
  const Share share(args.x, kForwardSlab);
  const float per_column = 1.0F / args.x.cols;
  const Pack gate = share.modulation(args.gate);
  const Pack shift = share.modulation(args.shift);
  const Pack scale = share.modulation(args.scale);

  for (int base = share.first; base < share.end; base += share.stride()) {
    uint4 stream[kTokens], branch[kTokens];
#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      stream[t] = share.fetch(args.x, share.place(base, t));
      branch[t] = share.fetch(args.branch, share.place(base, t));
    }

    float2 sums[kTokens];
#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      const Pack x = widen<bf16>(stream[t]), addend = widen<bf16>(branch[t]);
      stream[t] =
          round_pack<bf16>(make_pack([&](int i) { return add_gated(x[i], gate[i], addend[i]); }));
      const Pack values = widen<bf16>(stream[t]);
      sums[t] = {total(values), dot(values, values)};
    }
    sum_along_rows(sums);

#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      const Place place = share.place(base, t);
      if (!share.owns(place)) continue;
      const Moments moments = moments_from_sums(sums[t].x, sums[t].y, per_column, args.norm);
      const Pack values = widen<bf16>(stream[t]);
      store(args.y.at<bf16>(place), make_pack([&](int i) {
              return modulate(moments.normalise(values[i]), shift[i], scale[i]);
            }));
      if (args.stream) ptx::store_global(args.stream.at<bf16>(place), stream[t]);
      if (args.moments && share.col == 0) {
        *reinterpret_cast<Moments*>(args.moments.at<float>(place)) = moments;
      }
    }
  }
}

// What the backward pass reads of one token, still in bf16 to spare registers.
struct Token {
  uint4 stream, branch, d_y, d_stream;
  Moments moments;

  __device__ Pack normal() const {
    const Pack values = widen<bf16>(stream);
    return make_pack([&](int i) { return moments.normalise(values[i]); });
  }
  __device__ Pack d_normal(const Pack& scale) const {
    const Pack values = widen<bf16>(d_y);
    return make_pack([&](int i) { return values[i] * (1 + scale[i]); });
  }
};

__global__ void __launch_bounds__(kMaxThreads) ada_norm_backward(DITHER_ARGS AdaNormBackward args) {
  const Share share(args.d_y, args.slab_tokens());
  const float per_column = 1.0F / args.d_y.cols;
  const Pack gate = share.modulation(args.gate);
  const Pack scale = share.modulation(args.scale);
  Pack d_shift{}, d_scale{}, d_gate{};

  for (int base = share.first; base < share.end; base += share.stride()) {
    Token tokens[kTokens];
#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      const Place place = share.place(base, t);
      const float* moments = args.moments.at<float>({place.batch, place.row});
      tokens[t] = {share.fetch(args.stream, place), share.fetch(args.branch, place),
                   share.fetch(args.d_y, place), share.fetch(args.d_stream, place),
                   share.owns(place) ? *reinterpret_cast<const Moments*>(moments) : Moments{}};
    }

    float2 sums[kTokens];
#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      const Pack d_normal = tokens[t].d_normal(scale);
      sums[t] = {total(d_normal), dot(d_normal, tokens[t].normal())};
    }
    sum_along_rows(sums);

#pragma unroll
    for (int t = 0; t < kTokens; ++t) {
      const Place place = share.place(base, t);
      if (!share.owns(place)) continue;
      const Token& token = tokens[t];
      const NormGradient gradient(token.moments.inverse_deviation, args.norm.centred, sums[t].x,
                                  sums[t].y, per_column);
      const Pack normal = token.normal(), d_normal = token.d_normal(scale);
      const Pack d_y = widen<bf16>(token.d_y), d_stream = widen<bf16>(token.d_stream);
      const Pack branch = widen<bf16>(token.branch);
      Pack d_x, d_branch;
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        d_x[i] = d_stream[i] + gradient(normal[i], d_normal[i]);
        d_branch[i] = d_x[i] * gate[i];
        d_shift[i] += d_y[i];
        d_scale[i] += d_y[i] * normal[i];
        d_gate[i] += d_x[i] * branch[i];
      }
      store(args.d_x.at<bf16>(place), d_x);
      if (args.d_branch) store(args.d_branch.at<bf16>(place), d_branch);
    }
  }

  const Pack parts[] = {d_shift, d_scale, d_gate};
#pragma unroll
  for (int part = 0; part < 3; ++part) {
    const Pack sum = sum_across_rows(parts[part], part == 0);
    if (threadIdx.y > 0 || !share.has_columns) continue;
    store(args.partials.at<float>({share.image, share.slab, part * args.d_y.cols + share.col}),
          sum);
  }
}

// A thread owns a pack of one of the three gradients.
DITHER_PORTABLE Shape modulation_shape(const ModulationGradient& args) {
  return {args.d_shift.batch, args.d_gate ? 3 : 2, args.d_shift.cols};
}

__global__ void modulation_gradient(DITHER_ARGS ModulationGradient args) {
  Place place;
  if (!find_pack(modulation_shape(args), place)) return;
  const Index part = place.row;
  Pack sum{};
#pragma unroll 4
  for (int slab = 0; slab < args.partials.rows; ++slab) {
    const Index col = part * args.d_shift.cols + place.col;
    const Pack partial = load(args.partials.at<float>({place.batch, slab, col}));
    sum = make_pack([&](int i) { return sum[i] + partial[i]; });
  }
  const Out& target = part == 0 ? args.d_shift : part == 1 ? args.d_scale : args.d_gate;
  store(target.at<bf16>({place.batch, 0, place.col}), sum);
}

template <class Args>
void launch_slabs(const Cuda& cuda, void (*kernel)(Args), const Args& args, const Shape& shape,
                  int slab_tokens) {
  require_that(args.kName, shape.cols <= kMaxNormWidth, "rows are too wide for one block");
  const auto along = static_cast<unsigned>(round_up(shape.cols / kPack, kWarp));
  const dim3 threads(along, along < kBlock ? kBlock / along : 1);
  launch(cuda, kernel, args, shape.batch * ceil_div(shape.rows, slab_tokens), threads);
}

}  // namespace

void run(const Cuda& cuda, const AdaNorm& args) {
  require_packs(args.kName, DType::bf16,
                {args.x, args.gate, args.branch, args.shift, args.scale, args.stream, args.y});
  launch_slabs(cuda, ada_norm_forward, args, args.x, kForwardSlab);
}

void run(const Cuda& cuda, const AdaNormBackward& args) {
  require_packs(args.kName, DType::bf16,
                {args.stream, args.gate, args.branch, args.scale, args.d_y, args.d_stream, args.d_x,
                 args.d_branch});
  launch_slabs(cuda, ada_norm_backward, args, args.d_y, args.slab_tokens());
}

void run(const Cuda& cuda, const ModulationGradient& args) {
  require_packs(args.kName, DType::bf16, {args.d_shift, args.d_scale, args.d_gate});
  launch_packs(cuda, modulation_gradient, args, modulation_shape(args));
}

}  // namespace dither::kernels
