#include "tools/output/data_figures.h"

#include <algorithm>

namespace dither {
namespace {

std::vector<Index> images_by_class(const Dataset* split, Index classes) {
  std::vector<Index> counts(classes);
  for (Index i = 0; split != nullptr && i < split->size(); ++i) ++counts[split->label(i)];
  return counts;
}

Figures class_rows(const Data& data, const std::vector<Index>& train, std::size_t most_rows) {
  const Classes& classes = data.train->labels.classes;
  const std::vector<Index> validation = images_by_class(data.validation.get(), classes.count);
  Figures rows = Figures::array();
  for (std::size_t i = 0; i < std::min(train.size(), most_rows); ++i) {
    rows.push_back(
        {{"label", i},
         {"name", classes.names.empty() ? Figures() : Figures(printable(classes.names[i]))},
         {"images", train[i]},
         {"validation_images", validation[i]}});
  }
  return rows;
}

// The commonest first.
Figures size_rows(const Survey& survey, std::size_t most_rows) {
  std::vector<std::pair<ImageSize, Index>> sizes(survey.sizes.begin(), survey.sizes.end());
  std::ranges::stable_sort(sizes, std::greater(), &std::pair<ImageSize, Index>::second);
  sizes.resize(std::min(sizes.size(), most_rows));
  Figures rows = Figures::array();
  for (const auto& [size, images] : sizes)
    rows.push_back({{"width", size.width}, {"height", size.height}, {"images", images}});
  return rows;
}

Figures extreme_sizes(const Survey& survey) {
  if (survey.sizes.empty()) return Figures::object();
  const auto [least, most] = std::ranges::minmax_element(survey.sizes, {}, [](const auto& item) {
    return Index{item.first.width} * item.first.height;
  });
  const auto text = [](ImageSize size) { return fmt::format("{} x {}", size.width, size.height); };
  return {{"smallest", text(least->first)}, {"largest", text(most->first)}};
}

Figures skipped_rows(const Skipped& skipped, std::size_t most_rows) {
  Figures rows = Figures::array();
  for (std::size_t i = 0; i < std::min(skipped.named.size(), most_rows); ++i) {
    rows.push_back(
        {{"name", printable(skipped.named[i].name)}, {"why", printable(skipped.named[i].why)}});
  }
  return rows;
}

}  // namespace

Figures describe_data(const Data& data, bool whole) {
  const std::size_t most_rows = whole ? SIZE_MAX : 20;
  const Survey& survey = data.train->survey.value();
  Skipped unreadable = survey.unreadable;
  if (data.validation) unreadable.add(data.validation->survey.value().unreadable);
  const std::vector<Index> counts = images_by_class(data.train.get(), data.train->classes());

  Figures figures{{"kind", "data"},
                  {"form", printable(data.form)},
                  {"images", data.train->size()},
                  {"validation_images", data.validation ? data.validation->size() : 0},
                  {"classes", data.train->classes()},
                  {"smallest_class", std::ranges::min(counts)},
                  {"largest_class", std::ranges::max(counts)}};
  figures.update(extreme_sizes(survey));
  figures["unreadable_images"] = unreadable.count;
  figures["stray_files"] = data.strays.count;
  if (!data.pack.empty()) {
    figures["pack"] = printable(data.pack);
    figures["pack_bytes"] = fs::file_size(data.pack);
  }
  if (data.cropped_to > 0) figures["cropped_to"] = data.cropped_to;
  if (!data.validation_problem.empty())
    figures["validation_left_out"] = printable(data.validation_problem);
  if (!data.warning.empty()) figures["warning"] = printable(data.warning);
  figures["by_class"] = class_rows(data, counts, most_rows);
  figures["by_size"] = size_rows(survey, most_rows);
  figures["unreadable"] = skipped_rows(unreadable, most_rows);
  figures["strays"] = skipped_rows(data.strays, most_rows);
  return figures;
}

}  // namespace dither
