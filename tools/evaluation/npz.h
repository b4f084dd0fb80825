// NumPy's .npz: a zip archive of .npy files. Arrays pass through in order, a piece at a time, so
// they can be larger than memory.
#pragma once

#include "data/archive_reader.h"
#include "engine/safetensors.h"

namespace dither {

struct NpyHeader {
  std::string name;  // without ".npy"
  std::string type;  // such as "<f8"
  Dimensions shape;
  bool fortran_order = false;
};

// Whether it is a zip archive that starts with an array.
bool is_npz(const fs::path& path);

class NpzReader {
 public:
  explicit NpzReader(const fs::path& path) : archive_(path) {}

  std::optional<NpyHeader> next();
  // The current array's next bytes. Throws unless they are there.
  std::string read(Index bytes);
  // All of the current array, which holds floats or 64-bit integers.
  std::vector<double> numbers(const NpyHeader& header);

 private:
  ArchiveReader archive_;
  Index left_ = 0;
};

class NpzWriter {
 public:
  explicit NpzWriter(const fs::path& path);

  // The array's bytes follow, through write().
  void begin(const std::string& name, const std::string& type, const Dimensions& shape);
  void write(std::string_view bytes);
  template <class T>
  void add(const std::string& name, const std::string& type, const Dimensions& shape,
           const T& values) {
    begin(name, type, shape);
    write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]});
  }
  // The file appears whole, or not at all.
  void commit();

 private:
  void check(Index status) const;

  AtomicFile file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace dither
