// Sources that can only be read from start to end: archives and Parquet files.
#pragma once

#include "data/dataset.h"
#include "data/label_file.h"

namespace dither {

// Takes an image's name and file, and returns a number for it, counting from 0.
using TakeImage = std::function<Index(std::string name, std::string file)>;

// A split of the images that were taken.
struct Selection {
  std::vector<Index> images;
  Labels labels;
};

struct Scan : Findings {
  Selection train;
  std::optional<Selection> validation;
};

// These read the files in order, as one split, unless archives hold folders that name others.
Scan scan_archives(const std::vector<fs::path>& files, LabelFile& label_file,
                   const TakeImage& take);
Scan scan_parquet(const std::vector<fs::path>& files, const TakeImage& take);

// Whether this is named like a tar file, which may be compressed, or a zip file.
bool has_archive_extension(std::string_view path);

}  // namespace dither
