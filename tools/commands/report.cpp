#include "tools/commands/command.h"

namespace dither {

std::unique_ptr<Command> report_command() { return nullptr; }

}  // namespace dither
