// A pack: a source's images, labels and findings in one safetensors file. docs/data.md has the
// format.
#pragma once

#include "data/dataset.h"
#include "data/tensor_stream.h"

namespace dither {

// Whether the file starts as a safetensors file does.
bool looks_like_safetensors(const fs::path& file);
// The same, and its header says that it is a pack. It may still be damaged.
bool is_pack(const fs::path& file);

Data open_pack(const fs::path& file);

class PackWriter {
 public:
  struct Record {
    Index start;
    std::int32_t bytes;
  };
  struct Split {
    std::vector<Index> starts;
    std::vector<std::int32_t> sizes;
    Labels labels;
    Survey survey;
  };

  explicit PackWriter(const fs::path& file) : stream_(file) {}

  Record add(std::string_view name, std::string_view file);
  void commit(const Findings& findings, Index cropped_to, const Split& train,
              const std::optional<Split>& validation);

 private:
  TensorStream stream_;
};

}  // namespace dither
