#include "test/support/scratch.h"

#include <sys/wait.h>

#include <cstdlib>

#include "kernels/core/error.h"

namespace dither::test {

Scratch::Scratch() {
  std::string name = (fs::temp_directory_path() / "dither-test-XXXXXX").string();
  require(mkdtemp(name.data()) != nullptr, "cannot make {}", name);
  root_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::operator/(const fs::path& name) const {
  fs::create_directories((root_ / name).parent_path());
  return (root_ / name).string();
}

fs::path program_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

Outcome shell(const std::string& command) {
  std::FILE* pipe = popen(fmt::format("exec 2>&1; ({})", command).c_str(), "r");
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

std::string dither_line(const std::string& command, const std::string& words) {
  return fmt::format(
      "'{}' {} --device=${{DITHER_TEST_DEVICE:-cpu}} "
      "${{DITHER_TEST_KERNELS:+--kernels=$DITHER_TEST_KERNELS}} {}",
      (program_folder() / "dither").string(), command, words);
}

Outcome dither(const std::string& command, const std::string& words) {
  return shell(dither_line(command, words));
}

int gpus_at_hand() {
  const char* count = std::getenv("DITHER_TEST_GPUS");
  return count != nullptr ? std::atoi(count) : 1;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

Image pattern(Index width, Index height, int number) {
  Image image(width, height);
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      image.at(x, y)[0] = (5 * x + 3 * y + Index{40} * number) % 256;
      image.at(x, y)[1] = (x * y + number) % 256;
      image.at(x, y)[2] = (x / 3 + y / 5 + number) % 2 * 255;
    }
  }
  return image;
}

std::string idx_file(const std::vector<int>& dimensions, const std::string& values) {
  std::string bytes{0, 0, 8, static_cast<char>(dimensions.size())};
  for (const int dimension : dimensions) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(dimension >> shift);
  }
  return bytes + values;
}

std::string safetensors_file(const std::string& header, const std::string& values) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + values;
}

}  // namespace dither::test
