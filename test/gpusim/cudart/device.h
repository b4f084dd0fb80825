#pragma once

namespace gpusim {

// The one GPU that this process uses, by its number on the machine.
int physical_device();

}  // namespace gpusim
