#include <algorithm>

#include "data/text.h"
#include "test/support/catch.h"
#include "test/tree/pages.h"

namespace dither::test {
namespace {

// As GitHub makes them from the headings.
std::set<std::string> anchors_of(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : lines_of_page(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor = lower_case(line.substr(line.find(' ') + 1));
    std::ranges::replace(anchor, ' ', '-');
    std::erase_if(anchor, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
    anchors.insert(anchor);
  }
  return anchors;
}

// Each piece of `text` that follows `opening`, up to one of `closings`.
std::vector<std::string> pieces(const std::string& text, const std::string& opening,
                                const char* closings) {
  std::vector<std::string> found;
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    found.push_back(text.substr(at, text.find_first_of(closings, at) - at));
  }
  return found;
}

TEST_CASE("the manual's links and paths lead somewhere", "[host]") {
  for (const fs::path& page : pages()) {
    const std::string text = read_file(page);
    for (const std::string& link : pieces(text, "](", ")")) {
      if (link.starts_with("http") || link.find(' ') != std::string::npos) continue;  // or a lambda
      CAPTURE(page, link);
      const std::size_t mark = link.find('#');
      const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      REQUIRE(fs::exists(target));
      if (mark != std::string::npos) CHECK(anchors_of(target).contains(link.substr(mark + 1)));
    }
    for (const std::string folder :
         {"kernels/", "engine/", "models/", "optim/", "tools/", "test/"}) {
      for (const char* before : {"`", "\n", " "}) {
        for (const std::string& rest : pieces(text, before + folder, "` \n")) {
          CAPTURE(page, rest);
          CHECK(fs::exists(fs::path(DITHER_SOURCE) / folder / rest));
        }
      }
    }
  }
}

}  // namespace
}  // namespace dither::test
