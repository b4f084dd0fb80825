// The command line: from words to a command and the values of its flags.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "engine/files.h"
#include "kernels/core/error.h"
#include "tools/cluster/job.h"
#include "tools/commands/command.h"

namespace dither {
namespace {

Flags flags_of(Command& command, JobSettings& job) {
  return command.flags() + (command.describe().distributed ? job.flags() : Flags{});
}

void add_options(CLI::App& app, Command& command, JobSettings& job, FlagValues& given) {
  const Command::Description about = command.describe();
  app.footer("Example:\n  " + about.example);
  for (const Flag& flag : flags_of(command, job)) {
    const auto keep = [&given, name = flag.name](const std::string& text) { given[name] = text; };
    if (flag.name == about.operand && flag.placeholder.ends_with("...")) {
      const auto keep_all = [keep](const std::vector<std::string>& words) {
        keep(fmt::to_string(fmt::join(words, std::string(1, '\0'))));
      };
      app.add_option_function<std::vector<std::string>>(flag.name, keep_all, flag.help)
          ->type_name("PATH")
          ->required();
    } else if (flag.name == about.operand) {
      app.add_option_function<std::string>(flag.name, keep, flag.help)
          ->type_name(flag.placeholder)
          ->required();
    } else if (flag.kind == Flag::Kind::toggle) {
      const auto keep_toggle = [keep](std::int64_t count) { keep(count > 0 ? "true" : "false"); };
      app.add_flag_function("--" + flag.name, keep_toggle, flag.help);
    } else {
      app.add_option_function<std::string>("--" + flag.name, keep, flag.help)
          ->type_name(flag.placeholder)
          ->default_str(flag.get())
          ->take_last();
    }
  }
}

// Every command takes a run's config.json, and passes over what only training has a use for.
FlagValues read_config(const std::string& path, Command& command) {
  FlagValues values = flags_from_json(read_file(path), path);
  const std::unique_ptr<Command> train = train_command();
  JobSettings job;
  require_known(command.flags() + train->flags() + job.flags(), values, path,
                command.describe().name);
  return values;
}

// Whether one of the words left over looks like a flag.
bool name_unknown_flag(const std::vector<std::string>& words, Command& command, JobSettings& job) {
  const auto word = std::ranges::find_if(words, [](const auto& w) { return w.starts_with("--"); });
  if (word == words.end()) return false;
  const std::string name = word->substr(2, word->find('=') - 2);
  fmt::print(stderr, "dither: {} has no flag --{}{}\n", command.describe().name, name,
             suggestion(flags_of(command, job) + Flags{{.name = "config"}}, name));
  return true;
}

// Whether a word is left over where one of `group`'s commands should be.
bool name_unknown_command(const CLI::App& group) {
  const std::vector<std::string> words = group.remaining();
  if (words.empty() || words[0].starts_with('-')) return false;
  Flags names;
  for (const CLI::App* command : group.get_subcommands({})) names.push_back({command->get_name()});
  fmt::print(stderr, "dither: there is no command {}{}\n", words[0],
             suggestion(names, words[0], ""));
  return true;
}

// Last first, as CLI11 wants them, and with "_" as "-" in the names of flags.
std::vector<std::string> normalised_words(int count, char** words) {
  std::vector<std::string> result(words + 1, words + count);
  for (std::string& word : result) {
    if (!word.starts_with("--")) continue;
    std::replace(word.begin(), std::find(word.begin(), word.end(), '='), '_', '-');
  }
  std::reverse(result.begin(), result.end());
  return result;
}

int run(int count, char** words) {
  CLI::App app("Trains pixel-space diffusion transformers with Adam and Muon.", "dither");
  app.set_version_flag("--version", DITHER_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(38);

  FlagValues given;
  JobSettings job;
  std::string config;
  std::map<CLI::App*, std::unique_ptr<Command>> commands;
  app.footer(
      "Example:\n  dither train --data imagenet/ --muon --out runs/dit-l\n  dither train --help");
  CLI::App* bench = app.add_subcommand("bench", "Time a step, or one part of the work.");
  bench->footer("Example:\n  dither bench optimizer");
  for (std::unique_ptr<Command>& command : all_commands()) {
    const std::vector<std::string> name = split(command->describe().name, ' ');
    CLI::App* sub =
        (name.size() == 1 ? &app : bench)->add_subcommand(name.back(), command->describe().summary);
    sub->add_option("--config", config, "Flags from a JSON file; the command line wins")
        ->type_name("PATH");
    add_options(*sub, *command, job, given);
    commands[sub] = std::move(command);
  }
  try {
    app.parse(normalised_words(count, words));
  } catch (const CLI::ExtrasError& error) {
    for (const auto& [sub, command] : commands) {
      if (name_unknown_flag(sub->remaining(), *command, job)) return kMisuse;
    }
    if (!name_unknown_command(app) && !name_unknown_command(*bench)) app.exit(error);
    return kMisuse;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kMisuse;
  }
  const auto chosen =
      std::ranges::find_if(commands, [](const auto& entry) { return entry.first->parsed(); });
  if (chosen == commands.end()) {
    fmt::print(stderr, "{}", app.help());
    return kMisuse;
  }

  Command& command = *chosen->second;
  if (!config.empty()) given.merge(read_config(config, command));
  apply_flags(flags_of(command, job), given);
  if (!command.describe().distributed) return command.run(given);
  std::vector<std::string> facts = facts_of(command.flags());
  facts.insert(facts.begin(), "dither " DITHER_VERSION " " + command.describe().name);
  return run_job(job, facts, [&] { return command.run(given); });
}

}  // namespace
}  // namespace dither

int main(int count, char** words) {
  try {
    return dither::run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dither: %s\n", error.what());
    return dither::kFailure;
  }
}
