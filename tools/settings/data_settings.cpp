#include "tools/settings/data_settings.h"

namespace dither {

Flags data_flags(DataSettings& settings) {
  return {path_flag("labels", settings.labels, "A file with each image's path and label"),
          path_flag("val-data", settings.validation,
                    "Held-out images, if they do not lie beside the others"),
          number_flag("max-unreadable", settings.max_unreadable, kFromZero, "PERCENT",
                      "How many of the images may be unreadable, or in shards that are missing"),
          choice_flag("exif", settings.turning, {"all", "jpeg"},
                      "The formats that are turned as their EXIF data says")};
}

Flag image_size_flag(Index& size, std::string help) {
  return integer_flag("image-size", size, 1, 4096, std::move(help));
}

}  // namespace dither
