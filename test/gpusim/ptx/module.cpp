#include "test/gpusim/ptx/module.h"

#include <algorithm>
#include <cstdlib>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/heap.h"

namespace gpusim {
namespace {

uint64_t place_in_device_memory(Variable variable) {
  const Region region = heap::allocate(heap::Kind::kDevice, variable.bytes);
  if (!region.host) fail(fmt::format("no room for the variable {}", variable.name));
  variable.initializer.resize(variable.bytes);  // static storage starts as zero
  std::copy(variable.initializer.begin(), variable.initializer.end(), region.host);
  std::fill_n(region.marks, region.size, kInitialised);
  return region.begin;
}

}  // namespace

Module::Module(std::string_view text) : tokens(tokenize(text)) {
  for (Tokens in(tokens); !in.done();) {
    const std::string_view word = in.next();
    if (word == ".version" || word == ".address_size") {
      in.next();
    } else if (word == ".target") {
      target = std::atoi(in.next().data() + std::string_view("sm_").size());
      while (in.take(",")) in.next();
    } else if (word == ".file") {
      const uint64_t index = in.number();
      const std::string_view quoted = in.next();
      files[index] = quoted.substr(1, quoted.size() - 2);
      while (in.take(",")) in.number();
    } else if (word == ".entry") {
      const std::string_view name = in.next();
      entries[name] = in.rest();
      in.skip_declaration();
    } else if (word == ".global" || word == ".const") {
      const Variable variable = parse_variable(in);
      global_addresses[variable.name] = place_in_device_memory(variable);
    } else if (word == ".shared") {
      const Variable variable = parse_variable(in);
      shared_variables[variable.name] = variable;
    } else if (word == ".func") {
      const auto begin = in.rest();
      if (in.peek() == "(") {
        while (in.next() != ")") continue;
      }
      const std::string_view name = in.next();
      if (in.skip_declaration()) functions[name] = begin;
    } else if (word == ".section") {
      in.skip_declaration();
    } else if (word != ".visible" && word != ".extern" && word != ".weak" && word != ";") {
      in.reject("unknown directive");
    }
  }
}

}  // namespace gpusim
