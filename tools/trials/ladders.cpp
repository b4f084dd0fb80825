#include "tools/trials/ladders.h"

#include "kernels/ada_norm/ladder/ladder.h"
#include "kernels/core/error.h"
#include "kernels/matmul/ladder/ladder.h"

namespace dither {
namespace {

// `operands` makes a trial's, and returns what binds them to the op's arguments.
template <class Args, class Operands>
std::vector<RungCase> cases_of(const kernels::Ladder<Args>& ladder, const Operands& operands) {
  std::vector<RungCase> all;
  for (const kernels::Rung<Args>& rung : ladder) {
    const auto recipe = [=](Trial& trial) {
      trial.program().add([bind = operands(trial), start = rung.start](Binder& b) {
        return kernels::OnRung<Args>{bind(b), start};
      });
    };
    all.push_back(
        {{rung.name, recipe}, rung.idea, std::string("kernels/") + rung.file, rung.needs_hopper});
  }
  return all;
}

}  // namespace

std::vector<RungCase> gemm_rungs(Shape sides) {
  require(sides.rows % kTile == 0 && sides.cols % kTile == 0,
          "--shape: the columns and the depth must be multiples of {}", kTile);
  return cases_of(kernels::gemm_ladder(), [=](Trial& trial) {
    const Tensor y = trial.program().activation({1, sides.batch, sides.rows});
    const Tensor x = trial.random({1, sides.batch, sides.cols}, y.dtype);
    const Tensor weight = trial.random({1, sides.rows, sides.cols}, y.dtype);
    trial.result("y", y, kRounded);
    return [=](Binder& b) {
      return kernels::Matmul{b.read(x), b.read(weight), {}, b.write(y), {.transpose_b = true}};
    };
  });
}

std::vector<RungCase> norm_rungs(Shape sides) {
  require(sides.cols % kPack == 0 && sides.cols <= kernels::kMaxNormWidth,
          "--shape: the width must be a multiple of {}, up to {}", kPack, kernels::kMaxNormWidth);
  return cases_of(kernels::norm_ladder(), [=](Trial& trial) {
    const Tensor stream = trial.program().activation(sides), y = trial.program().activation(sides);
    const auto per_image = [&] { return trial.random({sides.batch, 1, sides.cols}, y.dtype); };
    const Tensor gate = per_image(), shift = per_image(), scale = per_image();
    const Tensor x = trial.random(sides, y.dtype), branch = trial.random(sides, y.dtype);
    trial.result("stream", stream, kRounded);
    trial.result("y", y, kRoundedOften);
    return [=](Binder& b) {
      return kernels::AdaNorm{b.read(x),     b.read(gate),    b.read(branch), b.read(shift),
                              b.read(scale), b.write(stream), b.write(y)};
    };
  });
}

}  // namespace dither
