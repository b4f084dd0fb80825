#include "data/survey.h"

#include <algorithm>

namespace dither {

std::string problem_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const StorageError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

void Skipped::add(std::string name, std::string why) {
  ++count;
  if (named.size() < kMostNamed) named.push_back({std::move(name), std::move(why)});
}

void Skipped::add(const Skipped& more) {
  for (const Item& item : more.named) add(item.name, item.why);
  count += more.count - std::ssize(more.named);
}

void require_few_unreadable(const Skipped& unreadable, Index images, double percent) {
  const Index few = percent > 0 ? std::clamp<Index>(images / 4, 1, 16) : 0;
  const auto share =
      static_cast<Index>(static_cast<double>(images) * std::min(percent, 100.) / 100);
  if (unreadable.count <= std::min(std::max(few, share), images - 1)) return;
  const Skipped::Item& first = unreadable.named.at(0);
  fail("{} of {} images cannot be read, which is more than --max-unreadable allows; one is {}: {}",
       unreadable.count, images, first.name, first.why);
}

}  // namespace dither
