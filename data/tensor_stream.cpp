#include "data/tensor_stream.h"

#include <sys/file.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "data/survey.h"
#include "kernels/core/check.h"

namespace dither {
namespace {

// With the 8 bytes of its length, a page.
constexpr Index kHeaderBytes = 4088;

// A second writer would empty the first one's partial file. Some file systems have no locks.
File claim(const fs::path& path) {
  require(!fs::exists(path) || fs::is_regular_file(path), "{} is not a regular file",
          path.string());
  fs::create_directories(fs::absolute(path).parent_path());
  File partial(fs::weakly_canonical(path) += AtomicFile::kSuffix, "ab");
  require(flock(partial.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK,
          "another process is writing {}", path.string());
  return partial;
}

}  // namespace

TensorStream::TensorStream(const fs::path& path) : claim_(claim(path)), file_(path) {
  file_.write(std::string(sizeof kHeaderBytes + kHeaderBytes, '\0'));
}

void TensorStream::write(std::string_view bytes) try {
  if (!bytes.empty()) file_.write(bytes);
  end_ += std::ssize(bytes);
} catch (const Error& error) {
  throw StorageError(error.what());
}

void TensorStream::end_tensor(std::string name, DType dtype, Dimensions dimensions) {
  entries_.push_back({std::move(name), dtype, std::move(dimensions), start_, end_});
  start_ = end_;
}

void TensorStream::commit(const Metadata& metadata) {
  nlohmann::json header{{"__metadata__", metadata}};
  for (const Entry& entry : entries_) {
    header[entry.name] = {{"dtype", to_string(entry.dtype)},
                          {"shape", entry.dimensions},
                          {"data_offsets", {entry.start, entry.end}}};
  }
  std::string text = header.dump();
  require(std::ssize(text) <= kHeaderBytes, "the header of {} is too long", file_.path().string());
  text.resize(kHeaderBytes, ' ');
  file_.flush();
  File start(file_.path(), "r+b");
  start.write(&kHeaderBytes, sizeof kHeaderBytes);
  start.write(text);
  start.flush();
  file_.commit();
}

}  // namespace dither
