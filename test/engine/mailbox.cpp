#include "engine/mailbox.h"

#include "test/support/rig.h"

namespace dither::test {
namespace {

TEST_CASE("a host that runs far ahead loses nothing that it sends", "[engine]") {
  Inbox inbox;
  const Tensor value = inbox.add(DType::f32, {});
  const Tensor seen = blank({7}, DType::f32);
  for (int i = 0; i < seen.batch; ++i) {
    inbox.stage<float>(device(), value)[0] = static_cast<float>(i);
    inbox.send(device());
    device().copy(seen.batches(i, 1).data(), value.data(), value.bytes(), Queue::compute);
  }
  CHECK(device().download<float>(seen) == std::vector<float>{0, 1, 2, 3, 4, 5, 6});
}

}  // namespace
}  // namespace dither::test
