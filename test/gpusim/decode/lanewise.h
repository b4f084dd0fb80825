// Turns a scalar function into the handler that applies it to every lane.
#pragma once

#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#include "test/gpusim/machine/state.h"

namespace gpusim {

// How a lane's value is kept in a register. A predicate is a bool.
template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr Width kWidthOf = std::is_same_v<T, bool> ? Width::kPredicate
                                  : sizeof(T) == 8        ? Width::kDoubleWord
                                                          : Width::kWord;

template <class T>
T from_cell(Cell<T> cell) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(cell);
  } else {
    return static_cast<T>(cell);
  }
}

template <class T>
Cell<T> to_cell(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Cell<T>>(value);
  } else {
    return static_cast<Cell<T>>(value);
  }
}

template <class F, class Call = decltype(&F::operator())>
struct Lanewise;

template <class F, class R, class... Args>
struct Lanewise<F, R (F::*)(Args...) const> {
  using Result = R;
  static constexpr std::array<Width, sizeof...(Args)> kInputs = {kWidthOf<Args>...};

  static void run(Warp& warp, const Instruction& instruction, Mask lanes) {
    Lanes<Cell<R>>& output = warp.row<Cell<R>>(instruction.operands[0]);
    Lanes<Cell<R>> scratch;
    [&]<size_t... I>(std::index_sequence<I...>) {
      apply(lanes == kAllLanes ? output.data() : scratch.data(),
            warp.row<Cell<Args>>(instruction.operands[I + 1]).data()...);
    }
    (std::index_sequence_for<Args...>{});
    if (lanes != kAllLanes) blend(output, scratch, lanes);
  }

 private:
  // Idle lanes are computed too, so that the loop vectorises: F must accept any values.
  static void apply(Cell<R>* output, const Cell<Args>*... inputs) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      output[lane] = to_cell(F{}(from_cell<Args>(inputs[lane])...));
    }
  }
};

}  // namespace gpusim
