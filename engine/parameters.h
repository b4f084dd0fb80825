// A model's weights, side by side in flat buffers: fp32 masters, fp32 gradients and, on CUDA, the
// bf16 copy that the products read.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/device.h"
#include "engine/stored.h"

namespace dither {

// What an optimizer needs to know of a weight. Nothing goes by names.
enum class Role {
  edge,    // an input or output layer: one side stays the same when the model widens
  hidden,  // both sides grow with the width
  core,    // hidden, and applied to every token: what Muon is for
};

// muP, with 256 as the width at which rates are tuned.
constexpr float mup_factor(Index fan_in) { return 256 / static_cast<float>(fan_in); }

struct WeightSpec {
  Index rows = 0;  // out
  Index cols = 0;  // in
  Role role = Role::edge;
  Index matrices = 1;              // stacked along the rows, and separate for Muon
  std::optional<float> deviation;  // of the initial values; by default 1/√cols
};

// The tensors are padded with zeros to multiples of kTile. Those get zero gradients, and so stay.
struct Weight : WeightSpec {
  std::string name;
  Tensor master, gradient, compute;

  // This weight's part of `tensor`, which has the padded shape, as a file holds it.
  StoredTensor stored(const std::string& prefix, const Tensor& tensor) const {
    return {prefix + name, tensor, rows, cols};
  }
};

// The same weight of every layer, or a weight on its own: what an optimizer updates in one launch.
struct WeightStack {
  std::vector<Weight> weights;
  Tensor master;  // [layers, rows, cols]; for the other buffers, use within()
};

class Parameters {
 public:
  explicit Parameters(Backend backend) : backend_(backend) {}
  Parameters(const Parameters&) = delete;

  Weight add(const std::string& name, const WeightSpec& spec);
  // Calls add_layer(0), add_layer(1), ..., each of which adds weights of the same shapes.
  void add_layers(Index count, const std::function<void(Index)>& add_layer);

  const std::vector<Weight>& weights() const { return weights_; }
  const std::vector<WeightStack>& stacks() const { return stacks_; }
  Index count() const;  // without the padding

  // Whole buffers, as one row. The CPU has no rounded copy.
  Tensor masters() const { return whole(master_, DType::f32); }
  Tensor gradients() const { return whole(gradient_, DType::f32); }
  Tensor rounded() const {
    return backend_ == Backend::cpu ? Tensor{} : whole(rounded_, DType::bf16);
  }

  // Each weight's part of a whole buffer, named `prefix` + its name.
  std::vector<StoredTensor> stored(const std::string& prefix, const Tensor& buffer) const;

  // A benchmark replaces the weights that start as zeros, since those multiply faster.
  enum class Zeros { keep, replace };
  void initialise(Device& device, std::uint64_t seed, Zeros zeros = Zeros::keep) const;
  void load(Device& device, const SafetensorsFile& file, const std::string& prefix = "") const;

 private:
  Tensor whole(const std::shared_ptr<Buffer>& buffer, DType dtype) const {
    return Tensor::inside(buffer, 0, dtype, {1, 1, size_});
  }
  void round_masters(Device& device) const;

  static std::shared_ptr<Buffer> make_buffer(const char* purpose) {
    return std::make_shared<Buffer>(Buffer{.persistent = true, .purpose = purpose});
  }

  Backend backend_;
  std::shared_ptr<Buffer> master_ = make_buffer("weights"), gradient_ = make_buffer("gradients");
  std::shared_ptr<Buffer> rounded_ = make_buffer("weights in bf16");
  Index size_ = 0;
  std::vector<Weight> weights_;
  std::vector<WeightStack> stacks_;
};

}  // namespace dither
