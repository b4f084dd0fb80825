// What volatile and atomic accesses do besides moving data. Each effect is an instruction of its
// own.
#pragma once

#include "test/gpusim/decode/decoder.h"

namespace gpusim {

class Ordering {
 public:
  enum Default { kWeak, kAtomic };

  // Takes the modifiers for semantics and scope.
  Ordering(Decoder& d, Default otherwise);

  // A volatile access is not atomic, and orders nothing.
  Engine engine() const { return atomic_ ? Engine::kAtomic : Engine::kThread; }

  void before_write() const;
  void after_read(Register address, Register value) const;

 private:
  Decoder& d_;
  std::string_view semantics_;
  bool atomic_;
};

}  // namespace gpusim
