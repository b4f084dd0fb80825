#pragma once

namespace gpusim {

// The process's one T. It is never destroyed, because the program's own static objects may free
// memory or wait for kernels after ours would have gone.
template <class T>
T& immortal() {
  static auto* const kObject = new T;
  return *kObject;
}

}  // namespace gpusim
