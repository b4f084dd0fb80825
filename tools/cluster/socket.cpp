#include "tools/cluster/socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iomanip>
#include <sstream>

#include "kernels/core/error.h"

namespace dither {
namespace {

constexpr Seconds kConnectPatience(5);

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const char* host, int port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const bool found = getaddrinfo(host, std::to_string(port).c_str(), &hints, &first) == 0;
  return {found ? first : nullptr, freeaddrinfo};
}

template <class Value>
void set_option(int descriptor, int level, int name, Value value) {
  setsockopt(descriptor, level, name, &value, sizeof value);
}

// Calls move(bytes done) until all have moved.
template <class Move>
bool move_all(std::size_t bytes, const Move& move) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = move(done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

Socket::Socket(int descriptor) {
  if (descriptor < 0) return;
  descriptor_.reset(new int(descriptor), [](const int* owned) {
    close(*owned);
    delete owned;
  });
  set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
}

Socket Socket::listen(int port, bool this_machine_only) {
  // "::" takes IPv4 callers too, but only on a machine that has IPv6.
  for (const char* host :
       this_machine_only ? std::vector{"127.0.0.1"} : std::vector{"::", "0.0.0.0"}) {
    const Addresses address = resolve(host, port);
    Socket socket(address ? ::socket(address->ai_family, SOCK_STREAM, 0) : -1);
    if (!socket) continue;
    const int descriptor = *socket.descriptor_;
    set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
        ::listen(descriptor, SOMAXCONN) == 0)
      return socket;
  }
  fail("cannot listen on port {}: {}; DITHER_PORT chooses another", port, std::strerror(errno));
}

Socket Socket::connect(const std::string& host, int port) {
  const Addresses addresses = resolve(host.c_str(), port);
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Socket socket(::socket(address->ai_family, SOCK_STREAM, 0));
    if (!socket) continue;
    socket.set_patience(kConnectPatience);
    if (::connect(*socket.descriptor_, address->ai_addr, address->ai_addrlen) == 0) return socket;
  }
  return {};
}

int Socket::port() const {
  sockaddr_in6 address{};  // an IPv4 address has its port in the same place
  socklen_t length = sizeof address;
  getsockname(*descriptor_, reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin6_port);
}

Socket Socket::accept() const { return Socket(::accept(*descriptor_, nullptr, nullptr)); }

void Socket::set_patience(Seconds patience) const {
  const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(patience).count()};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    set_option(*descriptor_, SOL_SOCKET, direction, limit);
}

bool Socket::send(const void* data, std::size_t bytes) const {
  const std::uint64_t length = bytes;
  return write(&length, sizeof length, bytes > 0 ? MSG_MORE : 0) && write(data, bytes, 0);
}

bool Socket::write(const void* data, std::size_t bytes, int flags) const {
  return move_all(bytes, [&](std::size_t done) {
    return ::send(*descriptor_, static_cast<const char*>(data) + done, bytes - done,
                  flags | MSG_NOSIGNAL);
  });
}

bool Socket::read(void* data, std::size_t bytes) const {
  return move_all(bytes, [&](std::size_t done) {
    return recv(*descriptor_, static_cast<char*>(data) + done, bytes - done, 0);
  });
}

std::vector<std::size_t> Socket::ready(std::span<const Socket> sockets, Seconds patience) {
  std::vector<pollfd> watched;
  for (const Socket& socket : sockets)
    watched.push_back({socket ? *socket.descriptor_ : -1, POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(1e3 * patience.count()));
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < watched.size(); ++i) {
    if (watched[i].revents != 0) places.push_back(i);
  }
  return places;
}

std::string pack(const std::vector<std::string>& texts) {
  std::ostringstream message;
  for (const std::string& text : texts) message << std::quoted(text);
  return message.str();
}

std::vector<std::string> unpack(const std::string& message) {
  std::istringstream stream(message);
  std::vector<std::string> texts;
  for (std::string text; stream >> std::quoted(text);) texts.push_back(text);
  return texts;
}

}  // namespace dither
