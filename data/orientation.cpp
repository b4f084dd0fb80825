#include "data/orientation.h"

#include <libexif/exif-data.h>
#include <webp/demux.h>

#include <algorithm>

namespace dither {
namespace {

constexpr std::string_view kExifMark("Exif\0\0", 6);

// Of a JPEG file, or of EXIF data that starts with its mark.
int exif_orientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(as_bytes(bytes), bytes.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

// Writers differ on whether a chunk has the mark.
int chunk_orientation(std::string_view chunk) {
  return exif_orientation(std::string(chunk.starts_with(kExifMark) ? "" : kExifMark).append(chunk));
}

}  // namespace

int jpeg_orientation(std::string_view file) { return exif_orientation(file); }

// After the signature come chunks: a big-endian length, a type, the data and a checksum.
int png_orientation(std::string_view file) {
  for (std::size_t start = 8; start + 8 <= file.size();) {
    std::size_t length = 0;
    for (const std::uint8_t byte : file.substr(start, 4)) length = length << 8 | byte;
    if (file.substr(start + 4, 4) == "eXIf")
      return chunk_orientation(file.substr(start + 8, length));
    start += 12 + length;
  }
  return 1;
}

int webp_orientation(std::string_view file) {
  const WebPData data{as_bytes(file), file.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data),
                                                                    WebPDemuxDelete);
  WebPChunkIterator exif;
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return 1;
  const std::string_view chunk(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  WebPDemuxReleaseChunkIterator(&exif);
  return chunk_orientation(chunk);
}

Image turn_upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image upright = transposed ? Image(stored.height, stored.width) : stored;
  for (Index y = 0; y < stored.height; ++y) {
    for (Index x = 0; x < stored.width; ++x) {
      const Index across = mirror_x ? stored.width - 1 - x : x;
      const Index down = mirror_y ? stored.height - 1 - y : y;
      std::copy_n(stored.at(x, y), 3,
                  transposed ? upright.at(down, across) : upright.at(across, down));
    }
  }
  return upright;
}

}  // namespace dither
