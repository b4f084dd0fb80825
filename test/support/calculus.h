// Scalar automatic differentiation in double. A reference states only a forward formula, so it
// shares no derivative with the kernel that it judges.
#pragma once

#include "test/support/rig.h"

namespace dither::test {

class Calculus {
 public:
  struct Real {
    Calculus* owner;
    std::size_t node;
    double value;

    friend Real operator+(Real a, Real b) { return a.with(a.value + b.value, 1, b, 1); }
    friend Real operator-(Real a, Real b) { return a + b * -1; }
    friend Real operator*(Real a, Real b) { return a.with(a.value * b.value, b.value, b, a.value); }
    friend Real operator+(Real a, double b) { return a.with(a.value + b, 1); }
    friend Real operator*(Real a, double b) { return a.with(a.value * b, b); }
    friend Real exp(Real a) { return a.with(std::exp(a.value), std::exp(a.value)); }
    friend Real pow(Real a, double p) {
      return a.with(std::pow(a.value, p), p * std::pow(a.value, p - 1));
    }

    // A function of this value, or of it and another, given its result and its slopes.
    Real with(double result, double slope) const { return with(result, slope, *this, 0); }
    Real with(double result, double slope, Real other, double other_slope) const {
      owner->nodes_.push_back({node, other.node, slope, other_slope});
      return {owner, owner->nodes_.size() - 1, result};
    }
  };

  // An array of variables.
  struct Input {
    Calculus* owner;
    std::size_t first;
    Array array;

    Real operator()(Index b, Index r, Index c) const {
      return {owner, first + (b * array.rows + r) * array.cols + c, array(b, r, c)};
    }
  };

  Input input(const Array& array) {
    const std::size_t first = nodes_.size();
    nodes_.resize(first + array.values.size());
    return {this, first, array};
  }
  Real zero() { return input(Array())(0, 0, 0); }

  // Adds weight · output to what is differentiated, and returns the output's value.
  double output(Real real, double weight) {
    nodes_[real.node].gradient += weight;
    return real.value;
  }

  void differentiate() {
    for (std::size_t i = nodes_.size(); i-- > 0;) {
      const Node node = nodes_[i];
      nodes_[node.a].gradient += node.slope_a * node.gradient;
      nodes_[node.b].gradient += node.slope_b * node.gradient;
    }
  }
  Array gradient(const Input& of) const {
    return tabulate(of.array,
                    [&](Index b, Index r, Index c) { return nodes_[of(b, r, c).node].gradient; });
  }

 private:
  struct Node {
    std::size_t a = 0, b = 0;
    double slope_a = 0, slope_b = 0, gradient = 0;
  };

  std::vector<Node> nodes_;
};

using Real = Calculus::Real;

}  // namespace dither::test
