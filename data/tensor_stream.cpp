#include "data/tensor_stream.h"

#include "data/survey.h"
#include "kernels/core/check.h"

namespace dither {
namespace {

constexpr Index kHeaderBytes = 4096;

// A second writer would empty the first one's partial file.
File claim(const fs::path& path) {
  fs::create_directories(fs::absolute(file_or_nothing(path)).parent_path());
  File partial(fs::weakly_canonical(path) += AtomicFile::kSuffix, "ab");
  require(partial.try_lock() != File::Lock::busy, "another process is writing {}", path.string());
  return partial;
}

}  // namespace

TensorStream::TensorStream(const fs::path& path) : claim_(claim(path)), file_(path) {
  file_.write(std::string(kHeaderBytes, '\0'));
}

void TensorStream::write(std::string_view bytes) try {
  if (!bytes.empty()) file_.write(bytes);
  end_ += std::ssize(bytes);
} catch (const Error& error) {
  throw StorageError(error.what());
}

void TensorStream::end_tensor(std::string name, DType dtype, Dimensions dimensions) {
  entries_.push_back({std::move(name), dtype, std::move(dimensions)});
  start_ = end_;
}

void TensorStream::commit(const Metadata& metadata) {
  const std::string header = safetensors_header(entries_, metadata, kHeaderBytes);
  require(std::ssize(header) == kHeaderBytes, "the header of {} is too long",
          file_.path().string());

  file_.flush();
  File start(file_.path(), "r+b");
  start.write(header);
  start.flush();
  file_.commit();
}

}  // namespace dither
