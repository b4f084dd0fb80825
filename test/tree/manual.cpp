// Runs the `dither` commands of the manual and of --help as they are written, with toy sizes added.
#include "data/tensor_stream.h"
#include "test/support/inception.h"
#include "test/support/workspace.h"
#include "test/tree/pages.h"
#include "tools/commands/command.h"

namespace dither::test {
namespace {

// Each command gets those that it has. They come last, and so win.
const FlagValues kToy{{"heads", "1"},        {"head-dim", "64"},    {"layers", "1"},
                      {"image-size", "8"},   {"patch-size", "4"},   {"classes", "400"},
                      {"batch-size", "2"},   {"micro-batch", "1"},  {"steps", "2"},
                      {"count", "2"},        {"sample-steps", "1"}, {"fid-count", "2"},
                      {"repeats", "1"},      {"widths", "64"},      {"batch-sizes", "2"},
                      {"shapes", "2x32x16"}, {"shape", "2x32x32"},  {"index", "0"}};

// The shell's lines, without comments, and joined where they end in a backslash.
std::vector<std::string> shell_lines(const fs::path& page) {
  std::vector<std::string> lines;
  bool inside = false, goes_on = false;
  for (std::string line : lines_of_page(page)) {
    if (line.starts_with("```")) inside = line == "```sh";
    if (!inside) continue;
    line = line.substr(0, line.find(" #"));
    if (!goes_on) lines.emplace_back();
    goes_on = line.ends_with('\\');
    lines.back() += line.substr(0, line.size() - (goes_on ? 1 : 0));
  }
  return lines;
}

// Nothing, unless the line runs a command of `dither`, by itself or under gpusim.
std::optional<std::string> at_toy_sizes(std::string line) {
  if (!line.starts_with("dither ") && !line.starts_with("build/")) return std::nullopt;
  for (const std::unique_ptr<Command>& command : all_commands()) {
    const std::string name = command->describe().name;
    if (line.find("dither " + name) == std::string::npos) continue;
    for (const auto& [flag, value] : kToy) {
      if (has_flag(command->flags(), flag)) line += fmt::format(" --{} {}", flag, value);
    }
    if (name == "sweep" || line.find("--data /") != std::string::npos) line += " --data imagenet";
    return line;
  }
  return std::nullopt;
}

// A folder with all that the manual takes its reader to have.
class Reader {
 public:
  Reader() {
    for (int i = 0; i < 6; ++i) {
      write_png(
          here_ / fmt::format("start/imagenet/{}/{}/{}.png", i < 4 ? "train" : "val", i % 2, i),
          pattern(12, 10, i));
    }
    fs::create_directory_symlink(program_folder(), here_ / "start/build");
    fs::create_directory_symlink(DITHER_SOURCE "/tools", here_ / "start/tools");
    fs::create_symlink(random_inception_file(), here_ / "start/inception.safetensors");
    for (const char* line :
         {"dither train --data imagenet --muon --out runs/dit-l ",
          "dither train --data imagenet --out runs/post/adam",
          "dither prepare imagenet --out imagenet.safetensors",
          "dither sample runs/dit-l --out samples.npz", "dither sample runs/dit-l --out samples"}) {
      run("start", at_toy_sizes(line).value_or("false"));
    }
    run("start", R"(
      cp -r runs/post/adam runs
      cp -r runs/dit-l runs/muon
      mkdir runs/quickstart
      cp -r runs/muon runs/quickstart
      cp runs/muon/model.safetensors theirs.safetensors
      cp -r imagenet photos
      cp -r imagenet flowers
      cp samples.npz reference.npz
      cp samples.npz VIRTUAL_imagenet256_labeled.npz)");
    write_case();
  }

  // One after another, in a fresh copy of the folder. Returns how many were run.
  int follow(const std::vector<std::string>& lines) const {
    run("", "rm -rf now && cp -a start now");
    int count = 0;
    for (const std::string& line : lines) {
      const std::optional<std::string> toy = at_toy_sizes(line);
      CAPTURE(line);
      // A command that does not exist must not pass for another program's.
      CHECK((toy || (!line.starts_with("dither ") && !line.starts_with("build/dither "))));
      if (!toy) continue;
      run("now", *toy);
      ++count;
    }
    return count;
  }

 private:
  void run(const std::string& folder, const std::string& line) const {
    write_file(here_ / "line.sh", line);
    const Outcome outcome =
        shell(fmt::format("cd {} && PATH='{}':$PATH DITHER_CACHE={} bash -e {}", here_ / folder,
                          program_folder().string(), here_ / "cache", here_ / "line.sh"));
    CAPTURE(line, outcome.output);
    CHECK(outcome.status == 0);
  }

  // For `replay`: the run's weights, and batches of zeros.
  void write_case() const {
    const SafetensorsFile model(here_ / "start/theirs.safetensors");
    TensorStream file(here_ / "start/case.safetensors");
    for (const std::string& name : model.names()) {
      const Dimensions& shape = model.dimensions(name);
      file.add_tensor(name, DType::f32, model.read<float>(name, shape), shape);
    }
    const Dimensions pixels{2, 2, 3, 8, 8};
    file.add_tensor("batch.images", DType::u8, std::vector<std::uint8_t>(768), pixels);
    file.add_tensor("batch.noise", DType::f32, std::vector<float>(768), pixels);
    file.add_tensor("batch.labels", DType::i64, std::vector<Index>(4), {2, 2});
    file.add_tensor("batch.t", DType::f32, std::vector<float>(4), {2, 2});
    file.commit({});
  }

  Scratch here_;
};

// The lines that follow "Example:".
std::vector<std::string> examples_of(const std::string& program) {
  const Outcome help = shell(program + " --help");
  CAPTURE(program, help.output);
  REQUIRE(help.status == 0);
  const std::size_t start = help.output.find("Example:\n");
  REQUIRE(start != std::string::npos);
  std::vector<std::string> lines;
  std::istringstream rest(help.output.substr(start));
  for (std::string line; std::getline(rest >> std::ws, line);) lines.push_back(line);
  REQUIRE(lines.size() > 1);
  return lines;
}

TEST_CASE("every command in the manual and in --help runs", "[.manual]") {
  if (!can_run_inception()) return;
  const Reader reader;
  int count = 0;
  for (const fs::path& page : pages()) {
    CAPTURE(page);
    count += reader.follow(shell_lines(page));
  }
  CHECK(count > 40);
  for (const std::unique_ptr<Command>& command : all_commands()) {
    const std::string program =
        fmt::format("'{}' {}", (program_folder() / "dither").string(), command->describe().name);
    CHECK(reader.follow(examples_of(program)) == 1);
  }
}

TEST_CASE("the program and its scripts give an example in --help", "[host]") {
  for (const char* words : {"", " bench"})
    examples_of(fmt::format("'{}'{}", (program_folder() / "dither").string(), words));
  for (const fs::path& script : fs::directory_iterator(DITHER_SOURCE "/tools")) {
    const bool runs = (fs::status(script).permissions() & fs::perms::owner_exec) != fs::perms::none;
    if (script.extension() == ".sh" && runs) examples_of(fmt::format("'{}'", script.string()));
  }
}

}  // namespace
}  // namespace dither::test
