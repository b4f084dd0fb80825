// An archive is a tree of folders, in which an inner archive is one more. If it has .cls files, it
// is a WebDataset shard instead: each labels the image whose name is the same up to the first dot.
#include <algorithm>
#include <unordered_map>

#include "data/archive_reader.h"
#include "data/layout.h"
#include "data/scan.h"
#include "data/text.h"

namespace dither {
namespace {

constexpr int kMostNesting = 3;
constexpr std::size_t kLongestPath = 4096;
constexpr Index kLongestLabel = 1024;

struct Entry {
  std::string path;
  Index image;
};

// What one file holds, with its inner archives.
struct Contents {
  std::vector<Entry> images;
  std::vector<std::pair<std::string, std::string>> links;
  std::unordered_map<std::string, std::string> labels;  // by key
};

std::string key_of(const std::string& path) {
  return path.substr(0, path.find('.', path.size() - last_name(path).size()));
}

std::string archive_stem(std::string_view path) {
  path = without_extension(path);
  return std::string(is_one_of(extension_of(path), {".tar"}) ? without_extension(path) : path);
}

bool is_below_hidden(std::string_view path) {
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    if (name != ".." && is_hidden(name)) return true;
    start = end + 1;
  }
  return false;
}

// Such as cat.tar and dog.tar, or n01440764.tar; and not shard-000.tar and shard-001.tar.
bool are_classes(const std::vector<fs::path>& files) {
  const auto is_numbered = [](const fs::path& file) {
    const std::string stem = archive_stem(file.filename().native());
    return leading_wordnet_id(stem, '\0').empty() && stem.find_first_of(kDigits) != stem.npos;
  };
  return files.size() > 1 && !std::ranges::all_of(files, is_numbered);
}

// The images as they would lie if the archives were unpacked.
class Tree {
 public:
  explicit Tree(std::string root) : root_(std::move(root)) {}

  bool empty() const { return folders_.empty(); }

  // A later image of the same path replaces the earlier, as it does when an archive is updated.
  // Shards, though, may each count their images from 0, so there both stay.
  void add(const std::string& path, Index image, Index first_of_archive) {
    const std::string full = root_ + '/' + path;
    const std::size_t slash = full.rfind('/');
    auto& images = make_folder(full.substr(0, slash)).images;
    std::string name = full.substr(slash + 1);
    const auto earlier = images.find(name);
    if (earlier != images.end() && earlier->second < first_of_archive)
      name += fmt::format(" ({})", image);
    images[name] = image;
  }

  Scan arrange(LabelFile& label_file) const {
    // An archive often has all its files in one folder.
    std::string top = root_;
    while (folders_.at(top).images.empty() && folders_.at(top).folders.size() == 1)
      top = folders_.at(top).folders[0];
    FileLayout layout =
        find_layout([this](const std::string& folder) { return list(folder); }, top, label_file);
    Scan scan{Findings(layout), select(layout.train)};
    if (layout.validation) scan.validation = select(*layout.validation);
    return scan;
  }

 private:
  struct Folder {
    std::map<std::string, Index, std::less<>> images;  // by name
    std::vector<std::string> folders;
  };

  Folder& make_folder(const std::string& path) {
    const auto [place, is_new] = folders_.try_emplace(path);
    if (is_new && path != root_)
      make_folder(path.substr(0, path.rfind('/'))).folders.push_back(path);
    return place->second;
  }

  Listing list(const std::string& path) const {
    const Folder& folder = folders_.at(path);
    Listing listing{.folders = folder.folders};
    std::ranges::sort(listing.folders);
    for (const auto& image : folder.images) listing.images.push_back(path + '/' + image.first);
    return listing;
  }

  Selection select(FileSplit& split) const {
    Selection selection{.labels = std::move(split.labels)};
    for (const std::string& path : split.images) {
      const Folder& folder = folders_.at(path.substr(0, path.rfind('/')));
      selection.images.push_back(folder.images.find(last_name(path))->second);
    }
    return selection;
  }

  std::string root_;
  std::map<std::string, Folder> folders_;
};

class ArchiveScanner {
 public:
  ArchiveScanner(const std::vector<fs::path>& files, const TakeImage& take)
      : take_(take),
        source_(files.size() == 1 ? files[0] : files[0].parent_path()),
        tree_(source_),
        files_are_classes_(are_classes(files)) {}

  void add(const fs::path& file) {
    Contents contents;
    ArchiveReader reader(file);
    read(reader, "", 1, contents);
    follow_links(contents, file);
    if (contents.labels.empty()) {
      add_to_tree(contents, file);
    } else {
      add_samples(contents, file);
    }
    require(tree_.empty() || samples_.empty(),
            "some archives of {} have .cls files and some have none; {} is the first to differ",
            source_, file.string());
  }

  Scan finish(LabelFile& label_file) {
    require(!tree_.empty() || !samples_.empty(), "{} holds no JPEG, PNG, WebP, BMP or GIF images",
            source_);
    Scan scan = tree_.empty() ? Scan{{"WebDataset shards"}, {std::move(samples_), labels_.finish()}}
                              : tree_.arrange(label_file);
    if (!tree_.empty()) scan.form = "archives: " + scan.form;
    scan.strays = strays_;
    return scan;
  }

 private:
  void read(ArchiveReader& reader, const std::string& folder, int depth, Contents& contents) {
    while (const std::optional<ArchiveReader::Member> member = reader.next()) {
      const std::string path = folder + member->path;
      std::string name = reader.name() + '/' + member->path;
      require(path.size() <= kLongestPath, "{} holds a path of more than {} bytes", reader.name(),
              kLongestPath);
      if (is_below_hidden(member->path)) {
        strays_.add(name, "hidden");
      } else if (!member->link.empty()) {
        contents.links.emplace_back(path, folder + member->link);
      } else if (has_archive_extension(path)) {
        require(depth < kMostNesting, "{} lies more than {} archives deep", name, kMostNesting - 1);
        ArchiveReader inner(reader, name);
        read(inner, archive_stem(path) + '/', depth + 1, contents);
      } else if (is_one_of(extension_of(path), {".cls"})) {
        reader.read(contents.labels[key_of(path)].erase(), kLongestLabel);
      } else {
        std::string file;
        reader.read(file, kSignatureBytes);
        if (!has_image_extension(path) && !looks_like_image(file)) {
          strays_.add(name, "not an image");
          continue;
        }
        const std::string problem = problem_of([&] { require_image_fits(member->bytes); });
        require(problem.empty(), "{}: {}", name, problem);
        reader.read(file, kMaxImageBytes + 1);
        contents.images.push_back({path, take_(std::move(name), std::move(file))});
      }
    }
  }

  // A link to an image elsewhere is one that cannot be read.
  void follow_links(Contents& contents, const fs::path& file) {
    if (contents.links.empty()) return;
    std::unordered_map<std::string, Index> images;
    for (const Entry& entry : contents.images) images[entry.path] = entry.image;
    for (const auto& [path, target] : contents.links) {
      if (images.contains(target)) {
        contents.images.push_back({path, images[target]});
      } else if (has_image_extension(path)) {
        contents.images.push_back({path, take_((file / path).string() + ", a link", "")});
      } else if (is_one_of(extension_of(path), {".cls"})) {
        contents.labels[key_of(path)] = contents.labels[key_of(target)];
      }
    }
  }

  void add_to_tree(const Contents& contents, const fs::path& file) {
    const std::string folder =
        files_are_classes_ ? archive_stem(file.filename().native()) + '/' : "";
    for (const Entry& entry : contents.images) {
      const bool loose = entry.path.find('/') == std::string::npos;
      tree_.add(loose ? folder + entry.path : entry.path, entry.image, contents.images[0].image);
    }
  }

  void add_samples(const Contents& contents, const fs::path& file) {
    std::unordered_map<std::string, std::string_view> seen;
    for (const Entry& entry : contents.images) {
      const std::string name = file.native() + '/' + entry.path;
      const std::string key = key_of(entry.path);
      const auto label = contents.labels.find(key);
      require(label != contents.labels.end(), "{} has no .cls file, as other images there have",
              name);
      const auto [other, is_first] = seen.emplace(key, entry.path);
      require(is_first, "{} and {} are two images of one sample", name, other->second);
      labels_.add_text(label->second, name);
      samples_.push_back(entry.image);
    }
  }

  const TakeImage& take_;
  std::string source_;
  Tree tree_;
  bool files_are_classes_;
  std::vector<Index> samples_;
  LabelCollector labels_;
  Skipped strays_;
};

}  // namespace

bool has_archive_extension(std::string_view path) {
  const bool compressed = is_one_of(extension_of(path), {".gz", ".bz2", ".xz", ".zst"});
  return compressed ? is_one_of(extension_of(without_extension(path)), {".tar"})
                    : is_one_of(extension_of(path), {".tar", ".tgz", ".zip"});
}

Scan scan_archives(const std::vector<fs::path>& files, LabelFile& label_file,
                   const TakeImage& take) {
  ArchiveScanner scanner(files, take);
  for (const fs::path& file : files) scanner.add(file);
  return scanner.finish(label_file);
}

}  // namespace dither
