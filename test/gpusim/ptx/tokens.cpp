#include "test/gpusim/ptx/tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

size_t word_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const auto c = static_cast<unsigned char>(text[length]);
    if (std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.') {
      ++length;
    } else if (text.substr(length).starts_with("::")) {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

size_t length_through(std::string_view text, std::string_view closer) {
  const size_t found = text.find(closer, 1);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

}  // namespace

std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = length_through(text, "\n");
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/");
    } else if (!std::isspace(static_cast<unsigned char>(text[0]))) {
      length = text[0] == '"' ? length_through(text, "\"") : std::max<size_t>(word_length(text), 1);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool Tokens::at_number() const {
  return !done() && (peek() == "-" || std::isdigit(static_cast<unsigned char>(peek()[0])));
}

std::string_view Tokens::next() {
  if (done()) reject("the text ends too soon");
  return tokens_[position_++];
}

bool Tokens::take(std::string_view token) {
  if (peek() != token) return false;
  ++position_;
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!take(token)) reject(fmt::format("expected `{}`", token));
}

uint64_t Tokens::number() {
  const bool negative = take("-");
  std::string_view digits = next();
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const int prefix = std::tolower(static_cast<unsigned char>(digits[1]));
    const bool floating = prefix == 'f' || prefix == 'd';
    if (floating && negative) reject("a negated floating-point literal is not supported");
    base = floating || prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value, base);
  if (parsed.ec != std::errc{} || parsed.ptr != end) reject("expected a number");
  return negative ? -value : value;
}

bool Tokens::skip_declaration() {
  for (int depth = 0;;) {
    const std::string_view token = next();
    if (token == "{") ++depth;
    if (token == "}") --depth;
    if (depth == 0 && (token == "}" || token == ";")) return token == "}";
  }
}

void Tokens::reject(std::string_view why) const {
  constexpr size_t kContext = 6;
  std::string near;
  const size_t end = std::min(tokens_.size(), position_ + kContext);
  for (size_t i = position_ - std::min(position_, kContext); i < end; ++i) {
    near += fmt::format(" {}", tokens_[i]);
  }
  fail(fmt::format("cannot read the PTX: {}, near{}", why, near));
}

}  // namespace gpusim
