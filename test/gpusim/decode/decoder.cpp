#include "test/gpusim/decode/decoder.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/decode/special.h"
#include "test/gpusim/hazards/wgmma_registers.h"

namespace gpusim {
namespace {

bool is_type(std::string_view word) {
  if (word == "pred" || word.starts_with("bf16")) return true;
  return word.size() > 1 && word.find_first_of("bsuf") == 0 &&
         std::isdigit(static_cast<unsigned char>(word[1]));
}

std::vector<std::string_view> split_at_dots(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find('.', begin), text.size());
    words.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

}  // namespace

Decoder::Decoder(const Kernel& kernel) : kernel_(kernel) {
  for (const Width width : kernel.registers) registers_.push_back({width});
  registers_.push_back({Width::kWord});  // the carry
}

Program Decoder::decode(Kernel kernel, const Rules& rules) {
  kernel.statements.push_back({.opcode = "ret"});  // for code that runs off the end
  Decoder decoder(kernel);
  std::vector<uint32_t> start_of_statement;
  for (; decoder.statement_ < kernel.statements.size(); ++decoder.statement_) {
    start_of_statement.push_back(decoder.code_.size());
    decoder.decode_statement(rules);
  }
  for (uint32_t pc = 0; pc < decoder.code_.size(); ++pc) {
    Instruction& branch = decoder.code_[pc];
    if (branch.flow != Flow::kBranch) continue;
    branch.immediate = start_of_statement[branch.immediate];
    for (uint32_t i = branch.immediate; i < pc; ++i) decoder.code_[i].in_loop = true;
  }
  // Copying the code puts its operand lists next to one another in memory.
  Program program{std::move(kernel), decoder.code_};
  watch_wgmma_registers(program, decoder.registers_);
  allocate_registers(program, decoder.registers_);
  return program;
}

void Decoder::decode_statement(const Rules& rules) {
  modifiers_ = split_at_dots(statement().opcode);
  const std::string_view name = modifiers_.front();
  const bool floating = modifiers_.back() == "f32" || modifiers_.back() == "f64";
  const bool half = modifiers_.back().find("f16") != std::string_view::npos;
  const auto& special = half ? rules.halves : rules.floating;
  const auto& table = (floating || half) && special.contains(name) ? special : rules.any_type;
  const auto rule = table.find(name);
  if (rule == table.end()) reject("unknown instruction");
  modifiers_.erase(modifiers_.begin());
  next_operand_ = 0;

  rule->second(*this);
  if (!modifiers_.empty()) reject(fmt::format("unknown modifier .{}", modifiers_.front()));
  if (has_operand()) reject("too many operands");

  for (const auto& [from, to, is_signed] : std::exchange(widenings_, {})) {
    if (is_signed) {
      compute([](int32_t a) -> int64_t { return a; }, to, {from});
    } else {
      compute([](uint32_t a) -> uint64_t { return a; }, to, {from});
    }
  }
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::string_view Decoder::take_any(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (take(modifier)) return modifier;
  }
  return {};
}

std::string_view Decoder::take_one(std::initializer_list<std::string_view> modifiers) {
  const std::string_view found = take_any(modifiers);
  if (found.empty()) {
    reject(fmt::format("unsupported form: expected a modifier such as .{}", *modifiers.begin()));
  }
  return found;
}

void Decoder::expect_all(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) expect(modifier);
}

std::string_view Decoder::peek_type() const {
  const auto found = std::find_if(modifiers_.begin(), modifiers_.end(), is_type);
  if (found == modifiers_.end()) reject("a type is missing");
  return *found;
}

const Operand& Decoder::peek() const {
  if (!has_operand()) reject("too few operands");
  return statement().operands[next_operand_];
}

const Operand& Decoder::next() {
  const Operand& operand = peek();
  ++next_operand_;
  return operand;
}

std::span<const Operand> Decoder::next_list(size_t count) {
  const Operand& operand = next();
  std::span<const Operand> list(&operand, 1);
  if (operand.kind == Operand::kList) list = operand.items;
  if (list.size() != count) reject(fmt::format("expected a list of {} operands", count));
  return list;
}

uint32_t Decoder::next_constant() {
  if (peek().kind != Operand::kConstant) reject("expected a constant");
  return static_cast<uint32_t>(next().value);
}

Register Decoder::next_address(Space space, Address& address, size_t coordinates) {
  const Operand& operand = next();
  if (operand.kind != Operand::kAddress) reject("expected an address");
  if (operand.items.size() != 1 + coordinates)
    reject(fmt::format("expected {} coordinates", coordinates));
  const Operand& base = operand.items.front();
  if (base.in_frame) space = Space::kLocal;
  const bool wide =
      base.kind != Operand::kRegister || registers_[base.value].width == Width::kDoubleWord;
  address = {static_cast<int32_t>(operand.value), space, wide};
  if (address.offset != static_cast<int64_t>(operand.value)) reject("the offset exceeds 32 bits");
  return source(base, wide ? Width::kDoubleWord : Width::kWord);
}

Register Decoder::source(const Operand& operand, Width width) {
  if (operand.kind == Operand::kConstant) return constant(operand.value, width);
  if (operand.kind == Operand::kSpecial) {
    const Handler read = special_register_reader(operand.name);
    if (!read) reject(fmt::format("unknown name {}", operand.name));
    const Register word = emit(read, {temporary(Width::kWord)}, {}).operands.front();
    if (width != Width::kDoubleWord) return word;
    return compute([](uint32_t a) -> uint64_t { return a; }, {word});
  }
  if (operand.kind != Operand::kRegister) reject("unsupported kind of source operand");

  const auto id = static_cast<Register>(operand.value);
  if (registers_[id].width == width) {
    return operand.negated ? compute([](bool a) { return !a; }, {id}) : id;
  }
  // Stores and conversions may read the low part of a wider register.
  if (registers_[id].width != Width::kDoubleWord || width != Width::kWord) {
    reject("a source register has the wrong type");
  }
  return compute([](uint64_t a) { return static_cast<uint32_t>(a); }, {id});
}

Register Decoder::destination(const Operand& operand, Width width, bool is_signed) {
  if (operand.kind == Operand::kSink) return temporary(width);
  if (operand.kind != Operand::kRegister) reject("unsupported kind of destination operand");

  const auto id = static_cast<Register>(operand.value);
  if (registers_[id].width == width) return id;
  // Loads and conversions may fill a wider register.
  if (registers_[id].width != Width::kDoubleWord || width != Width::kWord) {
    reject("a destination register has the wrong type");
  }
  widenings_.push_back({temporary(width), id, is_signed});
  return widenings_.back().from;
}

std::vector<Register> Decoder::sources(std::span<const Width> widths) {
  std::vector<Register> result;
  for (const Width width : widths) result.push_back(source(next(), width));
  return result;
}

std::vector<Register> Decoder::destination_list(size_t count, Width width, bool is_signed) {
  std::vector<Register> outputs;
  for (const Operand& item : next_list(count))
    outputs.push_back(destination(item, width, is_signed));
  return outputs;
}

void Decoder::add_source_list(std::vector<Register>& inputs, size_t count, Width width) {
  for (const Operand& item : next_list(count)) inputs.push_back(source(item, width));
}

Register Decoder::constant(uint64_t value, Width width) {
  const auto [entry, is_new] = constants_.try_emplace({value, width}, registers_.size());
  if (is_new) registers_.push_back({width, VirtualRegister::kConstant, value});
  return entry->second;
}

Register Decoder::temporary(Width width) {
  registers_.push_back({width, VirtualRegister::kTemporary});
  return registers_.size() - 1;
}

Instruction& Decoder::emit(Handler run, std::vector<Register> outputs,
                           const std::vector<Register>& inputs) {
  Instruction instruction{.run = run, .statement = statement_};
  instruction.outputs = outputs.size();
  instruction.operands = std::move(outputs);
  instruction.operands.insert(instruction.operands.end(), inputs.begin(), inputs.end());
  if (const auto& guard = statement().guard) {
    if (guard->kind != Operand::kRegister) reject("the guard is not a register");
    instruction.guard = guard->negated ? Guard::kIfFalse : Guard::kIfTrue;
    instruction.predicate = guard->value;
  }
  return code_.emplace_back(std::move(instruction));
}

void Decoder::require_hopper() const {
  if (kernel_.target < 90) reject(fmt::format("sm_{} has no such instruction", kernel_.target));
}

void Decoder::reject(std::string_view why) const {
  fail(fmt::format("{}\n  kernel       {}\n{}", why, kernel_.name, kernel_.describe(statement())));
}

}  // namespace gpusim
