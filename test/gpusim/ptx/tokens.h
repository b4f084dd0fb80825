// PTX text as words and punctuation. `ld.global.L1::evict_last.f32` and `%tid.x` are one word each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpusim {

std::vector<std::string_view> tokenize(std::string_view text);

// A reading position in a list of tokens. Whatever it does not expect is fatal.
class Tokens {
 public:
  explicit Tokens(std::span<const std::string_view> tokens) : tokens_(tokens) {}

  bool done() const { return position_ == tokens_.size(); }
  std::string_view peek() const { return done() ? std::string_view{} : tokens_[position_]; }
  bool at_number() const;
  std::span<const std::string_view> rest() const { return tokens_.subspan(position_); }

  std::string_view next();
  bool take(std::string_view token);
  void expect(std::string_view token);
  // An integer, or the bits of a hexadecimal floating-point literal.
  uint64_t number();
  // Skips to the end of a declaration: a semicolon, or a body in braces.
  // Returns whether it was a body.
  bool skip_declaration();

  [[noreturn]] void reject(std::string_view why) const;

 private:
  std::span<const std::string_view> tokens_;
  size_t position_ = 0;
};

}  // namespace gpusim
