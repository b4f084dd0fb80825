// Writes a safetensors file whose tensors are too large for memory, and whose shapes are known only
// at their ends. Room is left for the header, which is written last.
#pragma once

#include "engine/safetensors.h"

namespace dither {

// A write that fails throws a StorageError.
class TensorStream {
 public:
  // Throws if another process is writing the same file.
  explicit TensorStream(const fs::path& path);

  // The bytes of the current tensor so far.
  Index written() const { return end_ - start_; }
  void write(std::string_view bytes);
  void end_tensor(std::string name, DType dtype, Dimensions dimensions);

  // A whole tensor at once; without dimensions, a vector.
  template <class Values>
  void add_tensor(const std::string& name, DType dtype, const Values& values,
                  const Dimensions& dimensions = {}) {
    write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]});
    end_tensor(name, dtype, dimensions.empty() ? Dimensions{std::ssize(values)} : dimensions);
  }

  // The file appears whole, or not at all.
  void commit(const Metadata& metadata);

 private:
  File claim_;
  AtomicFile file_;
  std::vector<TensorHeading> entries_;
  Index start_ = 0;
  Index end_ = 0;
};

}  // namespace dither
