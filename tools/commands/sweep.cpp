#include "tools/commands/command.h"

namespace dither {

std::unique_ptr<Command> sweep_command() { return nullptr; }

}  // namespace dither
