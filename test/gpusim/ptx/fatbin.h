// The container in which nvcc embeds a translation unit's PTX and machine code.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpusim {

// Of the PTX images, the newest that a device of this capability can run.
std::string_view ptx_in_fatbin(const void* wrapper, int capability);

// The registers that ptxas gave each thread of a kernel; 0 without machine code for the device.
uint32_t registers_in_fatbin(const void* wrapper, int capability, std::string_view mangled_name);

}  // namespace gpusim
