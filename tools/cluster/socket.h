// TCP, as whole messages.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/clock.h"

namespace dither {

class Socket {
 public:
  Socket() = default;
  // Port 0 takes any free one.
  static Socket listen(int port, bool this_machine_only);
  // Empty if nothing answers there.
  static Socket connect(const std::string& host, int port);

  explicit operator bool() const { return descriptor_ != nullptr; }
  int port() const;
  Socket accept() const;

  // How long one call waits for the other end before it gives up. Zero is for ever.
  void set_patience(Seconds patience) const;
  // These say whether the other end was there.
  bool send(const void* data, std::size_t bytes) const;
  bool send(std::string_view text) const { return send(text.data(), text.size()); }
  template <class Values = std::string>
  std::optional<Values> receive(std::uint64_t most_bytes = UINT64_MAX) const {
    constexpr std::size_t kSize = sizeof(typename Values::value_type);
    std::uint64_t bytes = 0;
    if (!read(&bytes, sizeof bytes) || bytes > most_bytes || bytes % kSize != 0)
      return std::nullopt;
    Values values(bytes / kSize, 0);
    if (!read(values.data(), bytes)) return std::nullopt;
    return values;
  }

  // The places of those that have a message, a caller or an end to tell of, as soon as any has.
  static std::vector<std::size_t> ready(std::span<const Socket> sockets, Seconds patience);

 private:
  explicit Socket(int descriptor);
  bool read(void* data, std::size_t bytes) const;
  bool write(const void* data, std::size_t bytes, int flags) const;

  std::shared_ptr<const int> descriptor_;
};

// Several texts, of any bytes, as one message.
std::string pack(const std::vector<std::string>& texts);
std::vector<std::string> unpack(const std::string& message);

}  // namespace dither
