// A model's weights, side by side in flat buffers: fp32 masters, fp32 gradients and, on CUDA, the
// bf16 copy that the products read. Among several ranks, each holds only its own shard of the
// masters.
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
  Index chunks = 1;  // stacked too, with separate jobs, which Muon takes apart only if asked
};

// The tensors are padded with zeros to multiples of kTile. Those get zero gradients, and so stay.
struct Weight : WeightSpec {
  std::string name;
  Tensor master, gradient, compute;

  // This weight's part of `tensor`, which has the padded shape, as a file holds it.
  StoredTensor stored(const std::string& prefix, const Tensor& tensor, int owner = 0) const {
    return {prefix + name, tensor, rows, cols, owner};
  }
};

// The same weight of every layer, or a weight on its own: what an optimizer updates in one launch.
struct WeightStack {
  std::vector<Weight> weights;
  Tensor master;  // [layers, rows, cols]; for the other buffers, use within()
  bool layered = false;

  // Its weights' name, with * for the number of the layer.
  std::string name() const;
};

// A range of the flat buffers that passes between ranks as one: a layer, or what lies between
// layers.
struct Bucket {
  Index first, count;
  int owner;
};

class Parameters {
 public:
  explicit Parameters(Backend backend) : backend_(backend) {}
  Parameters(const Parameters&) = delete;

  Weight add(const std::string& name, const WeightSpec& spec);
  // Calls add_layer(0), add_layer(1), ..., each of which adds weights of the same shapes.
  void add_layers(Index count, const std::function<void(Index)>& add_layer);
  // Comes after the last weight. Each rank gets a run of whole layers; the other weights go with
  // the layer before them, or to rank 0.
  void share_out(Ranks ranks);

  const Ranks& ranks() const { return ranks_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  std::size_t bucket_at(Index offset) const;
  int owner(const Weight& weight) const;
  bool owns(const Weight& weight) const { return owner(weight) == ranks_.rank; }

  const std::vector<Weight>& weights() const { return weights_; }
  const std::vector<WeightStack>& stacks() const { return stacks_; }
  Index count() const;  // without the padding

  // This rank's shard, as one row. It is empty if the rank owns nothing.
  Tensor masters() const { return shard_of(master_); }
  // A new buffer that is laid out like that.
  Tensor like_masters(const char* purpose) const;
  // Whole buffers, as one row. The CPU has no rounded copy.
  Tensor gradients() const { return whole(gradient_, DType::f32); }
  Tensor rounded() const {
    return backend_ == Backend::cpu ? Tensor{} : whole(rounded_, DType::bf16);
  }

  // Each weight's part of one of those, named `prefix` + its name.
  std::vector<StoredTensor> stored(const std::string& prefix, const Tensor& buffer) const;

  // A benchmark replaces the weights that start as zeros, since those multiply faster.
  enum class Zeros { keep, replace };
  void initialise(Device& device, std::uint64_t seed, Zeros zeros = Zeros::keep) const;
  void load(Device& device, const SafetensorsFile& file, const std::string& prefix = "") const;
  // From a buffer like the masters. After this and the two above, every rank has all bf16 weights.
  void assign(Device& device, const Tensor& values) const;

 private:
  Tensor whole(const std::shared_ptr<Buffer>& buffer, DType dtype) const {
    return Tensor::inside(buffer, 0, dtype, {1, 1, size_});
  }
  Tensor shard_of(const std::shared_ptr<Buffer>& buffer) const;
  void round_masters(Device& device) const;

  static std::shared_ptr<Buffer> make_buffer(const char* purpose) {
    return std::make_shared<Buffer>(Buffer{.persistent = true, .purpose = purpose});
  }

  Backend backend_;
  std::shared_ptr<Buffer> master_ = make_buffer("weights"), gradient_ = make_buffer("gradients");
  std::shared_ptr<Buffer> rounded_ = make_buffer("weights in bf16");
  Index size_ = 0;
  Ranks ranks_;
  std::vector<Share> layers_;  // their ranges
  std::vector<Bucket> buckets_;
  std::vector<Weight> weights_;
  std::vector<WeightStack> stacks_;
};

}  // namespace dither
