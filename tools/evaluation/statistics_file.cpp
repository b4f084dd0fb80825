#include "tools/evaluation/statistics_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/finite.h"
#include "models/inception.h"
#include "tools/evaluation/npz.h"

namespace dither {
namespace {

constexpr Index kFeatures = Inception::kFeatures;

std::vector<double> numbers(NpzReader& reader, const NpyHeader& header, const Dimensions& shape,
                            const fs::path& path) {
  require(header.shape == shape, "{}: {} should have the shape ({}), not ({})", path.string(),
          header.name, fmt::join(shape, ", "), fmt::join(header.shape, ", "));
  std::vector<double> values = reader.numbers(header);
  require(all_finite(values), "{}: {} is not finite", path.string(), header.name);
  return values;
}

void add_text(NpzWriter& writer, const std::string& name, const std::string& text) {
  writer.add(name, "|S1", {std::ssize(text)}, text);
}

std::string text_of(NpzReader& reader, const NpyHeader& header) {
  constexpr Index kLongest = 64;
  return reader.read(header.shape.size() == 1 ? std::min(header.shape[0], kLongest) : 0);
}

}  // namespace

std::optional<StoredStatistics> read_statistics(const fs::path& path) {
  StoredStatistics found;
  NpzReader reader(path);
  while (const std::optional<NpyHeader> header = reader.next()) {
    if (header->name == "mu") {
      found.mean = numbers(reader, *header, {kFeatures}, path);
    } else if (header->name == "sigma") {  // symmetric, so either order will do
      found.covariance = numbers(reader, *header, {kFeatures, kFeatures}, path);
    } else if (header->name == "dither.count") {
      found.count = std::llround(numbers(reader, *header, {}, path)[0]);
    } else if (header->name == "dither.inception") {
      found.inception = text_of(reader, *header);
    } else if (header->name == "dither.protocol") {
      found.protocol = text_of(reader, *header) == to_string(FidProtocol::blog) ? FidProtocol::blog
                                                                                : FidProtocol::adm;
    }
  }
  if (found.mean.empty() && found.covariance.empty()) return std::nullopt;
  require(!found.mean.empty() && !found.covariance.empty(), "{} has only one of mu and sigma",
          path.string());
  return found;
}

void write_statistics(const fs::path& path, const StoredStatistics& statistics) {
  fs::create_directories(fs::absolute(path).parent_path());
  NpzWriter writer(path);
  writer.add("mu", "<f8", {kFeatures}, statistics.mean);
  writer.add("sigma", "<f8", {kFeatures, kFeatures}, statistics.covariance);
  writer.add("dither.count", "<i8", {}, std::vector{statistics.count});
  if (statistics.protocol) add_text(writer, "dither.protocol", to_string(*statistics.protocol));
  add_text(writer, "dither.inception", statistics.inception);
  writer.commit();
}

}  // namespace dither
