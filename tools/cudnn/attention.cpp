#include "tools/cudnn/attention.h"

#include <cudnn_frontend.h>

namespace dither {
namespace {

namespace fe = cudnn_frontend;
using Graph = fe::graph::Graph;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

enum Id { kQ = 1, kK, kV, kOut, kLogSums, kDOut, kDQ, kDK, kDV };

void check(fe::error_t error) {
  if (error.is_bad()) throw std::runtime_error(error.get_message());
}

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

class Attention final : public CudnnAttention {
 public:
  Attention(const Cuda& cuda, const Shape& out, Index head_dim) : out_(out), head_dim_(head_dim) {
    describe_forward(forward_);
    describe_backward(backward_);
    for (Graph* graph : {&forward_, &backward_}) check(graph->validate());  // needs no GPU
    cudnnHandle_t handle = nullptr;
    check(cudnnCreate(&handle));
    handle_.reset(handle, cudnnDestroy);
    check(cudnnSetStream(handle, cuda.stream));
    for (Graph* graph : {&forward_, &backward_}) {
      check(graph->build_operation_graph(handle));
      check(graph->create_execution_plans({fe::HeurMode_t::A}));
      check(graph->check_support(handle));
      check(graph->build_plans(handle));
    }
  }

  Index workspace_bytes() const override {
    return std::max(forward_.get_workspace_size(), backward_.get_workspace_size());
  }
  void forward(const Operands& operands, void* workspace) override {
    Addresses addresses = forward_addresses(operands);
    check(forward_.execute(handle_.get(), addresses, workspace));
  }
  void backward(const Operands& operands, void* workspace) override {
    Addresses addresses = forward_addresses(operands);
    addresses[kDOut] = operands.d_out;
    add_thirds(addresses, kDQ, operands.d_qkv);
    check(backward_.execute(handle_.get(), addresses, workspace));
  }

 private:
  using Addresses = std::unordered_map<std::int64_t, void*>;

  void add_thirds(Addresses& addresses, Id first, void* start) const {
    for (int i = 0; i < 3; ++i)
      addresses[first + i] = static_cast<std::uint16_t*>(start) + i * out_.cols;
  }
  Addresses forward_addresses(const Operands& operands) const {
    Addresses addresses{{kOut, operands.out}, {kLogSums, operands.log_sums}};
    add_thirds(addresses, kQ, operands.qkv);
    return addresses;
  }

  // The sides are always images, heads, tokens, values; the layout is in the strides.
  fe::graph::Tensor_attributes& lay_out(fe::graph::Tensor_attributes& tensor, Id id) const {
    const Index heads = out_.cols / head_dim_;
    tensor.set_uid(id);
    if (id == kLogSums) {
      return tensor.set_data_type(fe::DataType_t::FLOAT)
          .set_dim({out_.batch, heads, out_.rows, 1})
          .set_stride({heads * out_.rows, out_.rows, 1, 1});
    }
    const Index row = id == kOut || id == kDOut ? out_.cols : 3 * out_.cols;
    return tensor.set_dim({out_.batch, heads, out_.rows, head_dim_})
        .set_stride({out_.rows * row, head_dim_, row, 1});
  }
  Node input(Graph& graph, Id id) const {
    fe::graph::Tensor_attributes tensor;
    return graph.tensor(lay_out(tensor, id));
  }
  void output(const Node& node, Id id) const { lay_out(*node, id).set_output(true); }
  float scale() const { return inverse_sqrt(static_cast<float>(head_dim_)); }

  static void set_types(Graph& graph) {
    graph.set_io_data_type(fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
  }
  void describe_forward(Graph& g) const {
    set_types(g);
    const auto [out, log_sums] =
        g.sdpa(input(g, kQ), input(g, kK), input(g, kV),
               fe::graph::SDPA_attributes().set_generate_stats(true).set_attn_scale(scale()));
    output(out, kOut);
    output(log_sums, kLogSums);
  }
  // cuDNN's default, which is its fastest, and is not deterministic.
  void describe_backward(Graph& g) const {
    set_types(g);
    const auto [d_q, d_k, d_v] = g.sdpa_backward(
        input(g, kQ), input(g, kK), input(g, kV), input(g, kOut), input(g, kDOut),
        input(g, kLogSums), fe::graph::SDPA_backward_attributes().set_attn_scale(scale()));
    output(d_q, kDQ);
    output(d_k, kDK);
    output(d_v, kDV);
  }

  Shape out_;
  Index head_dim_;
  std::shared_ptr<cudnnContext> handle_;
  Graph forward_, backward_;
};

}  // namespace

CudnnAttention* make_cudnn_attention(const Cuda& cuda, const Shape& out, Index head_dim) {
  return new Attention(cuda, out, head_dim);
}

}  // namespace dither
