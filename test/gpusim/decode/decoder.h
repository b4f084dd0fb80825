// Turns statements into instructions. A statement's rule takes the modifiers and operands that it
// understands, and anything left over is an error. A rule may emit several instructions.
#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "test/gpusim/decode/lanewise.h"
#include "test/gpusim/decode/registers.h"

namespace gpusim {

class Decoder;
using Rule = void (*)(Decoder&);

// By the opcode's first word. Opcodes such as `add` have one rule for each kind of type.
struct Rules {
  std::map<std::string_view, Rule> any_type;
  std::map<std::string_view, Rule> floating;  // f32 and f64; looked up first
  std::map<std::string_view, Rule> halves;    // f16 and bf16; likewise
};

// A PTX type, and the C++ type that stands for it.
template <class T>
struct As {
  std::string_view name;
};

class Decoder {
 public:
  static Program decode(Kernel kernel, const Rules& rules);

  // Modifiers. Their order is free, except that types are taken from left to right.
  bool take(std::string_view modifier);
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);  // or empty
  std::string_view take_one(std::initializer_list<std::string_view> modifiers);
  void expect(std::string_view modifier) { take_one({modifier}); }
  void expect_all(std::initializer_list<std::string_view> modifiers);
  std::string_view peek_type() const;

  // If the next type is among `choices`, takes it and calls `rule` with a value of its C++ type.
  template <class F, class... T>
  bool try_type(const F& rule, As<T>... choices) {
    const std::string_view type = peek_type();
    return ((type == choices.name && take(type) && (rule(T{}), true)) || ...);
  }

  template <class F, class... T>
  void with_type(const F& rule, As<T>... choices) {
    if (!try_type(rule, choices...)) reject("unsupported type");
  }

  // Operands, from left to right.
  size_t operands_left() const { return statement().operands.size() - next_operand_; }
  bool has_operand() const { return operands_left() > 0; }
  const Operand& peek() const;
  const Operand& next();
  std::span<const Operand> next_list(size_t count);  // a lone operand is a list of one
  uint32_t next_constant();
  Register next_address(Space space, Address& address, size_t coordinates = 0);

  Register source(const Operand& operand, Width width = Width::kWord);
  Register destination(const Operand& operand, Width width = Width::kWord, bool is_signed = false);
  Register constant(uint64_t value, Width width = Width::kWord);
  Register temporary(Width width);
  Register carry() const { return kernel_.registers.size(); }  // the flag of add.cc and its kin

  template <class T>
  Register source() {
    return source(next(), kWidthOf<T>);
  }

  template <class T>
  Register destination() {
    return destination(next(), kWidthOf<T>, std::is_signed_v<T>);
  }

  // The reference is good until the next call that emits.
  Instruction& emit(Handler run, std::vector<Register> outputs,
                    const std::vector<Register>& inputs);

  // output = f(inputs...) in each lane, for a lambda without captures.
  template <class F>
  Register compute(F, Register output, const std::vector<Register>& inputs) {
    emit(Lanewise<F>::run, {output}, inputs);
    return output;
  }

  // The same, into a new register.
  template <class F>
  Register compute(F f, const std::vector<Register>& inputs) {
    return compute(f, temporary(kWidthOf<typename Lanewise<F>::Result>), inputs);
  }

  // The same for the statement's own operands, which the lambda's signature describes.
  template <class F>
  Register lanewise(F f) {
    const Register output = destination<typename Lanewise<F>::Result>();
    return compute(f, output, sources(Lanewise<F>::kInputs));
  }

  std::vector<Register> sources(std::span<const Width> widths);

  // The next operand, which is a list. Sources are appended to `inputs`.
  std::vector<Register> destination_list(size_t count, Width width = Width::kWord,
                                         bool is_signed = false);
  void add_source_list(std::vector<Register>& inputs, size_t count, Width width = Width::kWord);

  void require_hopper() const;
  [[noreturn]] void reject(std::string_view why) const;

 private:
  struct Widening {
    Register from;
    Register to;
    bool is_signed;
  };

  explicit Decoder(const Kernel& kernel);
  const Statement& statement() const { return kernel_.statements[statement_]; }
  void decode_statement(const Rules& rules);

  const Kernel& kernel_;
  std::vector<VirtualRegister> registers_;
  std::map<std::pair<uint64_t, Width>, Register> constants_;
  std::vector<Instruction> code_;

  uint32_t statement_ = 0;
  std::vector<std::string_view> modifiers_;
  size_t next_operand_ = 0;
  std::vector<Widening> widenings_;
};

}  // namespace gpusim
