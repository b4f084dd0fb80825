#include "tools/cluster/rendezvous.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "engine/environment.h"
#include "engine/files.h"
#include "kernels/core/error.h"
#include "tools/cli/clock.h"

namespace dither {
namespace {

constexpr Seconds kRetry(0.05);
constexpr Seconds kGreetingPatience(5);
constexpr std::size_t kMostGreetingBytes = 1 << 16;
constexpr const char* kWelcome = "welcome";
// In the order in which a rank calls.
constexpr std::array kKinds{&Links::data, &Links::side, &Links::watch};

struct Address {
  std::string host;
  int port = 0;
  std::string token;
};

Address given_address(const JobPlace& place) {
  return {place.one_machine ? "127.0.0.1" : place.host, place.port,
          fmt::format("{:x}", std::hash<std::string>{}(place.job))};
}

fs::path address_file(const JobPlace& place) {
  return fs::current_path() / variable("DITHER_RENDEZVOUS") /
         (".dither-" + given_address(place).token);
}

// Only its owner can read it. It replaces one that a killed job has left, whose token nobody has
// now.
class PublishedAddress {
 public:
  PublishedAddress(fs::path path, const Address& address) : path_(std::move(path)) {
    const mode_t usual = umask(S_IRWXG | S_IRWXO);
    write_file(path_, fmt::format("{} {} {}\n", address.host, address.port, address.token));
    umask(usual);
  }
  PublishedAddress(const PublishedAddress&) = delete;
  ~PublishedAddress() { std::remove(path_.c_str()); }

 private:
  fs::path path_;
};

Address read_address(const fs::path& path) {
  const fs::directory_iterator makes_nfs_look_again(path.parent_path());
  Address address;
  std::ifstream(path) >> address.host >> address.port >> address.token;
  return address;
}

// A caller that does not know the token is dropped without a word.
void admit(const Socket& caller, const std::string& token, Links& links) {
  caller.set_patience(kGreetingPatience);
  std::istringstream greeting(caller.receive(kMostGreetingBytes).value_or(""));
  std::string said, host;
  std::size_t rank = 0, count = 0, kind = 0;
  if (!(greeting >> said >> rank >> count >> kind >> host) || said != token) return;
  require(count == links.data.size() && rank > 0 && rank < count,
          "rank 0 is one of {}, but a caller is rank {} of {}", links.data.size(), rank, count);
  (links.*kKinds.at(kind))[rank] = caller;
  links.hosts[rank] = host;
  caller.send(kWelcome);
}

std::vector<std::size_t> absent(const Links& links) {
  std::vector<std::size_t> ranks;
  for (std::size_t rank = 1; rank < links.data.size(); ++rank) {
    if (!links.watch[rank]) ranks.push_back(rank);
  }
  return ranks;
}

Links receive_ranks(const JobPlace& place, Seconds patience) {
  const Socket listener =
      place.listener ? place.listener : Socket::listen(place.port, place.one_machine);
  Address address = given_address(place);
  std::optional<PublishedAddress> published;
  if (place.port == 0) {
    address = {place.one_machine ? address.host : host_name(), listener.port(), random_token()};
    published.emplace(address_file(place), address);
  }

  const std::vector<Socket> none(place.ranks.count);
  Links links{none, none, none, std::vector(place.ranks.count, host_name())};
  const auto deadline = Clock::now() + patience;
  while (!absent(links).empty() && Clock::now() < deadline) {
    if (Socket::ready({&listener, 1}, kRetry).empty()) continue;
    if (const Socket caller = listener.accept()) admit(caller, address.token, links);
  }
  const std::string problem = absent(links).empty()
                                  ? ""
                                  : fmt::format("rank {} did not arrive within {} s",
                                                fmt::join(absent(links), ", "), patience.count());
  for (const Socket& socket : links.watch) {
    if (socket && socket.send(problem)) socket.send(pack(links.hosts));
  }
  require(problem.empty(), "{}", problem);
  return links;
}

Socket call(const Address& address, const Ranks& ranks, std::size_t kind) {
  Socket socket = address.port == 0 ? Socket() : Socket::connect(address.host, address.port);
  const bool admitted = socket &&
                        socket.send(fmt::format("{} {} {} {} {}", address.token, ranks.rank,
                                                ranks.count, kind, host_name())) &&
                        socket.receive(kMostGreetingBytes) == kWelcome;
  return admitted ? socket : Socket();
}

Links find_first_rank(const JobPlace& place, Seconds patience) {
  Links links{{Socket()}, {Socket()}, {Socket()}};
  for (const auto deadline = Clock::now() + patience;;) {
    const Address address =
        place.port == 0 ? read_address(address_file(place)) : given_address(place);
    for (std::size_t kind = 0; kind < kKinds.size(); ++kind) {
      Socket& link = (links.*kKinds[kind])[0];
      link = call(address, place.ranks, kind);
      if (!link) break;
    }
    if (links.watch[0]) break;
    require(Clock::now() < deadline, "rank 0 did not arrive within {} s: {}", patience.count(),
            address.port == 0
                ? fmt::format("there is no {}, in a folder that all ranks must share",
                              address_file(place).string())
                : fmt::format("it does not answer at {}, port {}", address.host, address.port));
    std::this_thread::sleep_for(kRetry);
  }
  links.watch[0].set_patience(patience + kGreetingPatience);
  const std::string problem =
      links.watch[0].receive().value_or("rank 0 ended before all ranks had arrived");
  require(problem.empty(), "{}", problem);
  links.hosts = unpack(links.watch[0].receive().value_or(""));
  require(std::ssize(links.hosts) == place.ranks.count, "rank 0 ended as the ranks had arrived");
  return links;
}

}  // namespace

Links meet(const JobPlace& place, Seconds patience) {
  Links links =
      place.ranks.rank == 0 ? receive_ranks(place, patience) : find_first_rank(place, patience);
  for (std::size_t rank = 0; rank < links.data.size(); ++rank) {
    if (!links.data[rank]) continue;
    links.data[rank].set_patience(Seconds(0));  // the watch decides how long is too long
    links.side[rank].set_patience(Seconds(0));
    links.watch[rank].set_patience(kGreetingPatience);
  }
  return links;
}

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace dither
