#include "tools/commands/command.h"

namespace dither {

std::unique_ptr<Command> fid_command() { return nullptr; }

}  // namespace dither
