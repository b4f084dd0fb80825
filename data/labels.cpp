#include "data/labels.h"

#include <algorithm>
#include <numeric>

#include "data/text.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

void require_in_range(double label, std::string_view image) {
  const bool whole = label == std::floor(label);
  require(whole && label >= 0 && label < static_cast<double>(kMaxClasses),
          "{} has the label {}, and labels are whole numbers from 0 to {}{}", image, label,
          kMaxClasses - 1, label == -1 ? "; test splits have -1 for no label" : "");
}

// What each held-out class is called, for a search among the training split's names.
std::vector<std::string> search_names(const Classes& classes) {
  if (!classes.names.empty()) return classes.names;
  std::vector<std::string> numbers(classes.count);
  for (Index i = 0; i < classes.count; ++i) numbers[i] = std::to_string(i);
  return numbers;
}

bool is_unlabelled(const Classes& classes) { return classes.names == std::vector<std::string>{""}; }

// The training split's number for each held-out class, or -1.
std::vector<std::int32_t> translate(const Classes& training, const Classes& held_out) {
  std::vector<std::int32_t> numbers(held_out.count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (training.numbered && held_out.numbered) return numbers;

  std::map<std::string, std::int32_t> known;
  std::int32_t next = 0;
  for (const std::string& name : search_names(training)) known.emplace(name, next++);
  std::vector<std::int32_t> by_name;
  for (const std::string& name : search_names(held_out))
    by_name.push_back(known.contains(name) ? known[name] : -1);
  // Where one side has numbers and the other names, the numbers count the sorted names.
  const bool names_meet = std::ranges::max(by_name) >= 0;
  const bool by_order =
      held_out.numbered || (training.numbered && held_out.count == training.count);
  return !names_meet && by_order ? numbers : by_name;
}

}  // namespace

void LabelCollector::add_number(Index label, std::string_view image) {
  require_in_range(static_cast<double>(label), image);
  if (!places_.empty()) {
    fail("{} has the number {} for its label, and another image has '{}'", image, label,
         places_.begin()->first);
  }
  values_.push_back(static_cast<std::int32_t>(label));
}

void LabelCollector::add_name(std::string_view name, std::string_view image) {
  require(values_.empty() || !places_.empty(),
          "{} has '{}' for its label, and other images have numbers", image, name);
  auto place = places_.find(name);
  if (place == places_.end()) place = places_.emplace(name, places_.size()).first;
  require(std::ssize(places_) <= kMaxClasses, "{} brings the classes to more than {}", image,
          kMaxClasses);
  values_.push_back(place->second);
}

void LabelCollector::add_text(std::string_view text, std::string_view image) {
  text = trimmed(text);
  require(!text.empty(), "{} has an empty label", image);
  // Through a double, since tables with gaps in them come out as 3.0.
  const double number = parse_number(text);
  if (!std::isfinite(number)) return add_name(text, image);
  require_in_range(number, image);
  add_number(static_cast<Index>(number), image);
}

Labels LabelCollector::finish(std::vector<std::string> known_names) {
  Labels labels{std::move(values_), {.numbered = places_.empty()}};
  Classes& classes = labels.classes;
  if (classes.numbered) {
    const Index needed = labels.values.empty() ? 0 : std::ranges::max(labels.values) + 1;
    classes.names = std::move(known_names);
    classes.count = classes.names.empty() ? needed : std::ssize(classes.names);
    require(needed <= classes.count, "the label {} is outside the source's list of {} classes",
            needed - 1, classes.count);
    return labels;
  }
  std::vector<std::int32_t> sorted(places_.size());
  for (const auto& [name, place] : places_) {
    sorted[place] = static_cast<std::int32_t>(classes.count++);
    classes.names.push_back(name);
  }
  for (std::int32_t& value : labels.values) value = sorted[value];
  return labels;
}

void share_classes(const Classes& training, Labels& held_out) {
  require(!is_unlabelled(held_out.classes) || training.count == 1,
          "its images have no labels; a label file can give them with --labels");
  const std::vector<std::int32_t> numbers = is_unlabelled(held_out.classes)
                                                ? std::vector<std::int32_t>{0}
                                                : translate(training, held_out.classes);
  for (std::int32_t& value : held_out.values) {
    if (numbers[value] < 0 || numbers[value] >= training.count) {
      fail("its class {} is not among the training split's {}",
           search_names(held_out.classes)[value], training.count);
    }
    value = numbers[value];
  }
  held_out.classes = training;
}

}  // namespace dither
