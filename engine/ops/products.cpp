#include "engine/ops/products.h"

#include "engine/launches.h"
#include "kernels/core/error.h"
#include "kernels/matmul/hopper.h"
#include "kernels/sum/sum.h"

namespace dither {
namespace {

using kernels::Schedule;

// cuBLASLt's first proposal is often not its fastest.
Variants by_library(Program& program, const Tensor& a, const Tensor& b, const Tensor& result,
                    kernels::MatmulOptions options, const Tensor& addend = {}) {
  Variants variants;
  for (const char* name : {"cublaslt", "cublaslt 2", "cublaslt 3", "cublaslt 4"}) {
    variants.push_back({name, Family::portable,
                        [=, &program] { matmul(program, a, b, result, options, addend); }});
    ++options.algorithm;
  }
  return variants;
}

// The longer the sum, the less there is to gain from hiding the epilogue.
Schedule likely_schedule(Index depth) { return depth > 2048 ? Schedule::wide : Schedule::turns; }

// result = scale · a op(weight) + addend, for all tokens.
void apply_weight(Program& program, const std::string& choice, const Tensor& a,
                  const Tensor& weight, const Var::Sum& result, bool transposed, float scale) {
  const Tensor target = result.target.flat();
  Variants variants = by_library(program, a.flat(), weight, target,
                                 {.transpose_b = transposed, .alpha = scale}, result.addend.flat());
  const auto on_gemm = [&](Schedule schedule) {
    program.add([=](Binder& b) {
      return kernels::HopperMatmul{
          {}, b.read(a.flat()), b.read(weight), b.write(target), transposed, scale, schedule};
    });
  };
  if (!result.addend && target.dtype == a.dtype) {
    variants = with_hopper_gemm(variants, likely_schedule(a.cols), on_gemm);
  }
  program.choose(choice, variants);
}

void weight_gradient_on_gemm(Program& program, const Tensor& d_y, const Tensor& x,
                             const Var::Sum& d_w, float scale, Schedule schedule) {
  const Index count = kernels::parts_to_fill_card({schedule, d_w.target, x.rows});
  const Tensor parts =
      count == 1 ? d_w.target : Tensor::temporary(DType::f32, {count, d_y.cols, x.cols});
  program.add([=, addend = count == 1 ? d_w.addend : Tensor{}](Binder& b) {
    return kernels::HopperWeightGradient{
        {}, b.read(d_y), b.read(x), b.read(addend), b.write(parts), scale, schedule};
  });
  if (count == 1) return;
  program.add([=](Binder& b) {
    return kernels::SumParts{b.read(parts), b.read(d_w.addend), b.write(d_w.target)};
  });
}

}  // namespace

std::string choice_name(const char* op, const Shape& input, Index outputs) {
  return fmt::format("{} {}x{} -> {}", op, input.rows, input.cols, outputs);
}

Variants with_hopper_gemm(Variants portable, Schedule likely,
                          const std::function<void(Schedule)>& on_gemm) {
  for (const Schedule schedule :
       {likely, likely == Schedule::wide ? Schedule::turns : Schedule::wide}) {
    portable.push_back({schedule == Schedule::wide ? "hopper wide" : "hopper turns", Family::hopper,
                        [=] { on_gemm(schedule); }});
  }
  return portable;
}

Variants with_hopper_gemm(const std::function<void()>& portable,
                          const std::function<void(Schedule)>& on_gemm) {
  return with_hopper_gemm({{"portable", Family::portable, portable}}, Schedule::turns, on_gemm);
}

Projection begin_projection(const Var& x, const Weight& weight, float scale) {
  Tape& tape = x.tape();
  const Tensor& input = x.value();
  const Var w = tape.parameter(weight);
  require(input.cols == w.value().cols, "linear: {} takes rows of {}, but got {}", weight.name,
          w.value().cols, input.cols);
  return {input, w,
          tape.result(tape.program().activation({input.batch, input.rows, w.value().rows})), scale};
}

Var Projection::finish() const {
  apply_weight(y.tape().program(), choice_name("linear", input, y.value().cols), input,
               weight.value(), {y.value()}, /*transposed=*/true, scale);
  return y;
}

void send_weight_gradient(const Projection& projection) {
  Program& program = projection.y.tape().program();
  const Tensor d_y = projection.y.gradient().flat();
  const Tensor x = projection.input.flat();
  const Var::Sum d_w = projection.weight.gradient_to_add();
  const float scale = projection.scale;
  program.choose(choice_name("d_weight", projection.input, d_y.cols),
                 with_hopper_gemm(by_library(program, d_y, x, d_w.target,
                                             {.transpose_a = true, .alpha = scale}, d_w.addend),
                                  Schedule::wide, [&](Schedule schedule) {
                                    weight_gradient_on_gemm(program, d_y, x, d_w, scale, schedule);
                                  }));
}

void send_gradients(const Projection& projection, const Var& x) {
  send_weight_gradient(projection);
  if (!x.wants_gradient()) return;
  const Tensor d_y = projection.y.gradient();
  apply_weight(x.tape().program(), choice_name("d_input", x.value(), d_y.cols), d_y,
               projection.weight.value(), x.gradient_to_add(), /*transposed=*/false,
               projection.scale);
}

}  // namespace dither
