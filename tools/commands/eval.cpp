#include "tools/commands/command.h"

namespace dither {

std::unique_ptr<Command> eval_command() { return nullptr; }

}  // namespace dither
