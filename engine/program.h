// Ops do not compute. They append launches to a program, and all that is hard (memory, graphs,
// profiles) is a pass over that one list.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/backend.h"
#include "engine/tensor.h"
#include "engine/variants.h"
#include "kernels/collective/collective.h"

namespace dither {

struct Access {
  Tensor tensor;
  bool reads;
  bool writes;
};

// Turns tensors into a kernel's views, and notes each one. A kernel has no other way to its memory,
// so a launch's list of accesses cannot be wrong.
class Binder {
 public:
  In read(const Tensor& tensor) { return {tensor, note({tensor, true, false})}; }
  Out write(const Tensor& tensor) { return {tensor, note({tensor, false, true})}; }
  Out update(const Tensor& tensor) { return {tensor, note({tensor, true, true})}; }

  std::vector<Access> accesses;

 private:
  std::byte* note(const Access& access) {
    if (access.tensor) accesses.push_back(access);
    return access.tensor.data();
  }
};

// The choices within which something is traced, from the outside in, and the variant of the last.
struct Scope {
  std::vector<std::string> choices;
  const char* variant = "portable";
};

struct Launch {
  const char* name;
  Scope scope;
  std::string source;  // the kernel's file
  Queue queue;
  int phase;
  const char* section;
  std::vector<Access> accesses;
  double flops;         // of matrix products, as they are really executed
  double needed_flops;  // the same, without recomputation and partly empty tiles
  std::function<void(const Context&)> run;

  // The least traffic that it can have: each view once in each direction.
  Index bytes() const;
};

class Program {
 public:
  explicit Program(Backend backend, const char* first_phase = "program", KernelChoices kernels = {})
      : backend_(backend), kernels_(std::move(kernels)), phases_{first_phase} {}

  Backend backend() const { return backend_; }
  Tensor activation(Shape shape) const { return Tensor::temporary(compute_dtype(backend_), shape); }

  // Appends a kernel. `bind` takes a Binder and returns the kernel's arguments. It is called now,
  // for the accesses, and again when there are addresses, so it must capture by value.
  template <class Bind>
  void add(Bind bind) {
    Binder binder;
    const auto args = bind(binder);
    double flops = 0;
    if constexpr (requires { args.flops(Cuda{}); }) flops = args.flops(Cuda{});
    if constexpr (requires { args.flops(Cpu{}); }) {
      if (backend_ == Backend::cpu) flops = args.flops(Cpu{});
    }
    double needed_flops = flops;
    if constexpr (requires { args.needed_flops(); }) needed_flops = args.needed_flops();
    Source source{};  // a kernel from outside this tree has none
    if constexpr (requires { args.kSource; }) source = args.kSource;
    append({.name = args.kName,
            .queue = std::is_base_of_v<kernels::Collective, decltype(args)> ? Queue::network
                                                                            : Queue::compute,
            .accesses = std::move(binder.accesses),
            .flops = flops,
            .needed_flops = needed_flops,
            .run =
                [bind](const Context& context) {
                  std::visit([&](auto& where) { run_where_written(where, bind); }, context);
                }},
           source);
  }

  // Traces one of the variants. The CPU has only the first.
  void choose(const std::string& name, const Variants& variants);
  // In the order in which they were first made.
  const std::vector<Choice>& choices() const { return choices_; }
  // The backward pass of a variant is traced later, but in its scope.
  const Scope& scope() const { return scope_; }
  void trace_within(Scope scope, const std::function<void()>& trace);

  // For a launch that belongs earlier in its phase.
  void move_last_to(std::size_t place);

  // Each phase becomes a CUDA graph, so the time between two can be measured.
  void next_phase(const char* name) { phases_.push_back(name); }
  int phases() const { return static_cast<int>(phases_.size()); }
  const char* phase_name(int phase) const { return phases_.at(phase); }
  // Names the launches that follow, for plans and profiles.
  void begin_section(const char* name) { section_ = name; }
  const std::vector<Launch>& launches() const { return launches_; }

 private:
  // choose() keeps the kernels that only a GPU has out of the CPU's programs.
  template <class Where, class Bind>
  static void run_where_written(const Where& where, const Bind& bind) {
    Binder addresses;
    if constexpr (std::is_same_v<Where, Cuda> || requires { run(where, bind(addresses)); }) {
      run(where, bind(addresses));
    }
  }

  void append(Launch launch, const Source& source);

  Backend backend_;
  KernelChoices kernels_;
  std::vector<Choice> choices_;
  Scope scope_;
  std::vector<const char*> phases_;
  const char* section_ = "forward";
  std::vector<Launch> launches_;
};

}  // namespace dither
