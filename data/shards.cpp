#include "data/shards.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "data/folder.h"
#include "data/text.h"

namespace dither {
namespace {

// A few pictures in one folder may belong to a README.
constexpr std::size_t kMostIllustrations = 16;

bool is_parquet(const fs::path& file) {
  return is_one_of(file.extension().native(), {".parquet"}) || start_of_file(file, 4) == "PAR1";
}

// The last word that names a split decides: data/train-00000.parquet, val/000.tar, img_train.tar.
SplitKind split_of(const std::string& relative_path) {
  SplitKind kind = SplitKind::none;
  std::string word;
  for (const char letter : lower_case(relative_path) + '.') {
    if (letter >= 'a' && letter <= 'z') {
      word += letter;
      continue;
    }
    if (split_named(word) != SplitKind::none) kind = split_named(word);
    word.clear();
  }
  return kind;
}

bool is_numbered(const fs::path& file) {
  return file.filename().native().find_first_of(kDigits) != std::string::npos;
}

struct Files {
  // False if the pictures are more than a README's.
  bool add_picture(const fs::path& file) {
    const bool beside = pictures.empty() || file.parent_path() == pictures.begin()->parent_path();
    pictures.insert(file);
    return beside && pictures.size() <= kMostIllustrations;
  }

  std::map<SplitKind, std::set<fs::path>> parquet, archives;
  std::set<fs::path> pictures, others;
};

// Nothing, as soon as it is plain that this is no folder of shards.
std::optional<Files> list_files(const fs::path& root) {
  Files files;
  fs::recursive_directory_iterator entry(root, fs::directory_options::follow_directory_symlink |
                                                   fs::directory_options::skip_permission_denied);
  for (; entry != fs::end(entry); ++entry) {
    const fs::path& path = entry->path();
    std::error_code broken_link;
    if (is_hidden(path.filename().native())) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(broken_link)) {
      continue;
    } else if (has_archive_extension(path.native())) {
      files.archives[split_of(path.lexically_relative(root))].insert(path);
    } else if (is_one_of(path.extension().native(), {".parquet"})) {
      files.parquet[split_of(path.lexically_relative(root))].insert(path);
    } else if (!has_image_extension(path.native())) {
      files.others.insert(path);
    } else if (!files.add_picture(path)) {
      return std::nullopt;
    }
  }
  if (files.parquet.empty() && files.archives.empty()) return std::nullopt;
  for (const fs::path& other : files.others) {
    if (is_image_file(other) && !files.add_picture(other)) return std::nullopt;
  }
  return files;
}

// Names such as train-00003-of-00040.parquet show a download that has not finished.
void note_missing(Shards& shards) {
  const std::vector<fs::path>& files = shards.train;
  const std::string name = files.front().filename();
  const std::size_t start = name.find("-of-");
  std::size_t all = 0;
  if (start != std::string::npos) std::sscanf(name.c_str() + start, "-of-%6zu", &all);
  if (files.size() >= all) return;
  shards.missing_percent = 100 * static_cast<double>(all - files.size()) / static_cast<double>(all);
  shards.warning = fmt::format("{} has only {} of the {} training shards that their names count",
                               files.front().parent_path().string(), files.size(), all);
}

}  // namespace

Index Shards::bytes() const {
  std::uintmax_t sum = 0;
  for (const auto* files : {&train, &held_out}) {
    for (const fs::path& file : *files) sum += fs::file_size(file);
  }
  return static_cast<Index>(sum);
}

Scan Shards::scan(LabelFile& label_file, const TakeImage& take) const {
  const auto read = [&](const std::vector<fs::path>& files) {
    return parquet ? scan_parquet(files, take) : scan_archives(files, label_file, take);
  };
  Scan found = read(train);
  if (!held_out.empty() && !found.validation) {
    const int earlier_uses = label_file.uses();
    found.validation_problem = problem_of([&] { found.validation = read(held_out).train; });
    found.held_out_uses_label_file = label_file.uses() > earlier_uses;
  }
  found.uses_label_file = label_file.uses() > 0;
  found.warning = warning;
  found.strays.add(strays);
  return found;
}

std::optional<Shards> find_shards(const fs::path& path) {
  if (!fs::is_directory(path)) return Shards{{}, path, {path}, {}, is_parquet(path)};
  std::optional<Files> files = list_files(path);
  if (!files) return std::nullopt;

  // Parquet files beside archives are tables about them, unless only they name a training split.
  Shards shards;
  shards.source = path;
  shards.parquet = files->archives.empty() || (files->parquet.contains(SplitKind::train) &&
                                               !files->archives.contains(SplitKind::train));
  auto& splits = shards.parquet ? files->parquet : files->archives;
  const bool named = splits.contains(SplitKind::train);
  if (!files->pictures.empty() &&
      !(named && std::ranges::all_of(splits[SplitKind::train], is_numbered)))
    return std::nullopt;

  const auto take = [&](std::initializer_list<SplitKind> kinds) {
    const auto* kind = std::ranges::find_if(kinds, [&](SplitKind k) { return splits.contains(k); });
    if (kind == kinds.end()) return std::vector<fs::path>();
    const std::set<fs::path> taken = std::move(splits.extract(*kind).mapped());
    return std::vector(taken.begin(), taken.end());
  };
  shards.train = take({SplitKind::train, SplitKind::none, SplitKind::validation, SplitKind::test});
  shards.held_out = take({SplitKind::validation, SplitKind::test});
  note_missing(shards);

  for (const auto* unused : {&files->parquet, &files->archives}) {
    for (const auto& split : *unused) {
      for (const fs::path& file : split.second) shards.strays.add(file, "in no split that is used");
    }
  }
  files->others.merge(files->pictures);
  for (const fs::path& file : files->others) shards.strays.add(file, "not a shard");
  return shards;
}

}  // namespace dither
