#include "engine/sharing.h"

namespace dither {

void gather_weights(Program& program, const Parameters& parameters) {
  program.begin_section("gather");
  for (const Bucket& bucket : parameters.buckets()) {
    const Tensor weights = parameters.rounded().columns(bucket.first, bucket.count);
    program.add(
        [weights, root = bucket.owner, mine = bucket.owner == parameters.ranks().rank](Binder& b) {
          return kernels::Broadcast{
              {}, b.read(mine ? weights : Tensor{}), b.write(mine ? Tensor{} : weights), root};
        });
  }
}

void reduce_gradients(Program& program, const Parameters& parameters) {
  if (parameters.buckets().empty()) return;
  const Tensor all = parameters.gradients();
  std::vector<std::size_t> written_by(parameters.buckets().size());  // so many launches
  std::size_t after = 0;
  for (std::size_t i = 0; i < program.launches().size(); ++i) {
    if (program.launches()[i].queue == Queue::network) after = i + 1;
    for (const Access& access : program.launches()[i].accesses) {
      if (!access.writes || access.tensor.buffer() != all.buffer()) continue;
      const std::size_t last = parameters.bucket_at(access.tensor.end() - 1);
      for (std::size_t b = parameters.bucket_at(access.tensor.offset()); b <= last; ++b)
        written_by[b] = i + 1;
    }
  }

  // The order is fixed, because NCCL needs it to be the same on a rank that computes nothing.
  program.begin_section("reduce");
  for (std::size_t done = 0; done < written_by.size(); ++done) {
    const std::size_t number = written_by.size() - 1 - done;
    const Bucket& bucket = parameters.buckets()[number];
    const Tensor gradient = all.columns(bucket.first, bucket.count);
    program.add(
        [gradient, root = bucket.owner, mine = bucket.owner == parameters.ranks().rank](Binder& b) {
          return kernels::Reduce{{}, b.read(gradient), b.write(mine ? gradient : Tensor{}), root};
        });
    after = std::max(after, written_by[number]);
    program.move_last_to(after + done);
  }
}

void sum_over_ranks(Program& program, const Tensor& terms, const Tensor& sum) {
  program.add([=](Binder& b) { return kernels::AllReduce{{}, b.read(terms), b.write(sum)}; });
}

}  // namespace dither
