// Decodes every image of a source on all cores, to see that it can be, and writes them to a pack.
#pragma once

#include "data/observer.h"
#include "data/pack.h"
#include "data/scan.h"
#include "data/workers.h"

namespace dither {

struct PackOptions {
  Index image_size = 0;    // to crop to; 0 keeps every file as it is
  Index jpeg_quality = 0;  // of the crops; 0 keeps their pixels exactly
  Turning turning = Turning::all;
};

class Packer {
 public:
  // What the source holds in all, for the progress: one or the other.
  struct Extent {
    Index images = 0, bytes = 0;
  };

  Packer(const fs::path& pack, PackOptions options, Extent extent, const Observer& observer);

  // For a scan.
  TakeImage taker();
  Selection add_all(const Dataset& dataset);

  // Throws, and leaves no pack, if more than `max_unreadable` percent of the training images are.
  void commit(Scan scan, double max_unreadable);

 private:
  struct Examined {
    std::string name, file;
    Index source_bytes = 0;
    ImageSize size;
    std::string problem;
  };
  struct Stored {
    PackWriter::Record record;
    ImageSize size;
  };

  Examined examine(std::string name, const std::function<std::string()>& fetch) const;
  void store(Examined image);
  PackWriter::Split describe(Selection selection) const;

  PackOptions options_;
  Extent extent_;
  const Observer& observer_;
  PackWriter writer_;
  Index added_ = 0;
  Index source_bytes_ = 0;
  std::deque<Stored> stored_;
  std::map<Index, Skipped::Item> problems_;
  Pipeline<Examined> pipeline_;  // last, so that its threads stop first
};

}  // namespace dither
