#include "data/layout.h"

#include <algorithm>

#include "data/text.h"

namespace dither {
namespace {

// The images of one split: those that lie in its own folder, and then those of each class folder.
struct Gathered {
  struct Class {
    std::string folder;
    std::size_t end;
  };
  std::vector<std::string> images;
  std::size_t loose = 0;
  std::vector<Class> classes;
};

std::string folder_of(const Listing& listing, SplitKind kind) {
  std::string found;
  for (const std::string& folder : listing.folders) {
    if (split_named(last_name(folder)) == kind) found = folder;
  }
  return found;
}

std::string held_out_folder(const Listing& listing) {
  const std::string validation = folder_of(listing, SplitKind::validation);
  return validation.empty() ? folder_of(listing, SplitKind::test) : validation;
}

Labels label_by_folders(const Gathered& found, const std::string& root) {
  if (found.loose > 0) {
    fail("{} holds both images ({}) and class folders ({}); move one kind out", root,
         found.images.front(), found.classes.front().folder);
  }
  LabelCollector labels;
  std::size_t i = 0;
  for (const Gathered::Class& group : found.classes) {
    for (; i < group.end; ++i) labels.add_name(last_name(group.folder), found.images[i]);
  }
  return labels.finish();
}

Labels label_by_names(const std::vector<std::string>& images) {
  const auto leading_class = [](const std::string& image) {
    return leading_wordnet_id(last_name(image), '_');
  };
  LabelCollector collector;
  for (const std::string& image : images) collector.add_name(leading_class(image), image);
  Labels labels = collector.finish();
  if (labels.classes.count > 1 && labels.classes.names.front().empty()) {
    fail("{} has no class at the start of its name, as the other images have",
         *std::ranges::find(images, "", leading_class));
  }
  return labels;
}

class Finder {
 public:
  Finder(const List& list, LabelFile& label_file, FileLayout& layout)
      : list_(list), label_file_(label_file), layout_(layout) {}

  // Notes in `held_out` what lies beside a training folder.
  FileSplit read_split(const std::string& root, std::string& held_out) {
    Listing top = list_(root);
    if (const std::string train = training_folder(top); !train.empty()) {
      if (held_out.empty()) held_out = held_out_folder(top);
      return read_split(train, held_out);
    }
    const Skipped earlier_strays = layout_.strays;
    Gathered found = gather(std::move(top));
    require(!found.images.empty(), "{} holds no JPEG, PNG, WebP, BMP or GIF images", root);

    if (const std::string inner = splits_below(root, found.images); !inner.empty()) {
      layout_.strays = earlier_strays;
      return read_split(inner, held_out);
    }
    // Where a lone folder such as val/images/ holds them all, lines need not mention it.
    const bool lone = found.loose == 0 && found.classes.size() == 1;
    Labels labels = label_file_.label(found.images, lone ? found.classes[0].folder : root);
    const bool listed = !labels.values.empty();
    if (layout_.form.empty()) {
      layout_.form = listed                  ? "images with a label file"
                     : found.classes.empty() ? "a flat folder"
                                             : "class folders";
    }
    if (!listed)
      labels = found.classes.empty() ? label_by_names(found.images) : label_by_folders(found, root);
    return {std::move(found.images), std::move(labels)};
  }

 private:
  // A folder named "train" is a split, or else one class among others, as in CIFAR-100.
  std::string training_folder(const Listing& top) const {
    std::string train = folder_of(top, SplitKind::train);
    if (train.empty() || !held_out_folder(top).empty() || !list_(train).folders.empty())
      return train;
    const bool among_classes = std::ranges::any_of(top.folders, [&](const std::string& folder) {
      return folder != train && !list_(folder).images.empty();
    });
    return among_classes ? "" : train;
  }

  // A download may have its splits some folders down, as in ILSVRC/Data/CLS-LOC. A folder that
  // holds the first image and the last holds them all.
  std::string splits_below(const std::string& root, const std::vector<std::string>& images) const {
    const std::string& first = images.front();
    for (std::size_t end = root.size(); (end = first.find('/', end + 1)) != std::string::npos;) {
      std::string folder = first.substr(0, end);
      if (!images.back().starts_with(folder + '/')) break;
      if (!training_folder(list_(folder)).empty()) return folder;
    }
    return "";
  }

  Gathered gather(Listing top) {
    Gathered found;
    take_files(top, found.images);
    found.loose = found.images.size();
    for (const std::string& folder : top.folders) {
      const std::size_t before = found.images.size();
      take_all_below(folder, found.images);
      if (found.images.size() > before) {
        found.classes.push_back({folder, found.images.size()});
      } else {
        layout_.strays.add(folder, "a folder without images");
      }
    }
    return found;
  }

  void take_all_below(const std::string& folder, std::vector<std::string>& images) {
    Listing listing = list_(folder);
    take_files(listing, images);
    for (const std::string& inner : listing.folders) take_all_below(inner, images);
  }

  void take_files(Listing& listing, std::vector<std::string>& images) {
    std::ranges::move(listing.images, std::back_inserter(images));
    layout_.strays.add(listing.strays);
  }

  const List& list_;
  LabelFile& label_file_;
  FileLayout& layout_;
};

}  // namespace

SplitKind split_named(std::string_view word) {
  if (is_one_of(word, {"train", "training"})) return SplitKind::train;
  if (is_one_of(word, {"val", "valid", "validation"})) return SplitKind::validation;
  return is_one_of(word, {"test", "testing"}) ? SplitKind::test : SplitKind::none;
}

bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool has_image_extension(std::string_view path) {
  return is_one_of(extension_of(path), {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif"});
}

FileLayout find_layout(const List& list, const std::string& root, LabelFile& label_file) {
  FileLayout layout;
  Finder finder(list, label_file, layout);
  std::string held_out;
  layout.train = finder.read_split(root, held_out);
  if (!held_out.empty()) {
    const int earlier_uses = label_file.uses();
    std::string inner;
    layout.validation_problem =
        problem_of([&] { layout.validation = finder.read_split(held_out, inner); });
    layout.held_out_uses_label_file = label_file.uses() > earlier_uses;
  }
  layout.uses_label_file = label_file.uses() > 0;
  return layout;
}

}  // namespace dither
