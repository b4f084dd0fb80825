// The objects that a library hands out by pointer. A stale or foreign pointer is refused.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/immortal.h"

namespace gpusim {

template <class Handle, class Object, auto kRefusal>
class Handles {
 public:
  static Handle create(Object object = {}) {
    // Counted, never reused, and clear of the small values that name default streams.
    static uintptr_t count = 0;
    const auto handle = reinterpret_cast<Handle>(++count << 8);
    all().emplace(handle, std::move(object));
    return handle;
  }

  static Object& get(Handle handle) {
    const auto found = all().find(handle);
    require(found != all().end(), kRefusal, "a handle is null, destroyed or was never created");
    return found->second;
  }

  static void destroy(Handle handle) {
    get(handle);
    all().erase(handle);
  }

  static std::map<Handle, Object>& all() { return immortal<std::map<Handle, Object>>(); }
};

}  // namespace gpusim
