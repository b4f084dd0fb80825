// Libraries of ours that lie beside the program and are loaded on first use, so that it starts
// without what they link to.
#pragma once

#include <filesystem>
#include <string>

namespace dither {

std::filesystem::path beside_program(const char* name);

// The address of a library's function. If there is none, throws `need` and the loader's reason.
void* load_function(const char* library, const char* name, const std::string& need);

}  // namespace dither
