#include "data/pack.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "data/folder.h"

namespace dither {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Skipped::Item, name, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Skipped, count, named)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageSize, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Survey, sizes, unreadable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Classes, count, names, numbered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, form, strays, validation_problem, warning,
                                   uses_label_file)

namespace {

using Json = nlohmann::json;

constexpr const char* kCurrentVersion = "1";
constexpr std::size_t kLongestName = 8192;

// The tensor of records, which both splits read.
struct Records {
  explicit Records(const SafetensorsFile& pack)
      : file(pack.path(), "rb"), start(pack.start("records")), bytes(pack.bytes("records")) {
    // Or the system would read on after each record, in vain.
    posix_fadvise(file.descriptor(), start, bytes, POSIX_FADV_RANDOM);
  }

  // File::read_at moves a position that all threads share.
  std::string read(Index offset, Index size) const {
    std::string content(size, '\0');
    for (Index done = 0; done < size;) {
      const Index got =
          pread(file.descriptor(), &content[done], size - done, start + offset + done);
      if (got <= 0) {
        throw StorageError(fmt::format("cannot read {}: {}", file.path().string(),
                                       got == 0 ? "it is cut short" : std::strerror(errno)));
      }
      done += got;
    }
    return content;
  }

  File file;
  Index start, bytes;
};

class PackDataset final : public Dataset {
 public:
  PackDataset(const SafetensorsFile& pack, const std::string& split, const Json& summary)
      : records_(pack),
        starts_(pack.read<Index>(split + ".starts", shape(pack, split))),
        sizes_(pack.read<std::int32_t>(split + ".sizes", shape(pack, split))) {
    labels = {pack.read<std::int32_t>(split + ".labels", shape(pack, split)),
              summary.at("classes").get<Classes>()};
    survey = summary.at(split).get<Survey>();
    require(is_sound(), "{} has a damaged index", pack.path().string());
  }

  std::string file(Index i) const override {
    std::string record = records_.read(starts_[i], sizes_[i]);
    record.erase(0, record.find('\0') + 1);
    return record;
  }

  std::string name(Index i) const override {
    const std::string start = records_.read(starts_[i], std::min<Index>(sizes_[i], kLongestName));
    return start.substr(0, start.find('\0'));
  }

  void expect(Index i) const override {
    posix_fadvise(records_.file.descriptor(), records_.start + starts_[i], sizes_[i],
                  POSIX_FADV_WILLNEED);
  }

 private:
  static Dimensions shape(const SafetensorsFile& pack, const std::string& split) {
    Dimensions dimensions = pack.dimensions(split + ".labels");
    dimensions.resize(1);
    return dimensions;
  }

  bool is_sound() const {
    const Classes& all = labels.classes;
    bool sound = size() > 0 && all.count <= kMaxClasses &&
                 (all.names.empty() || std::ssize(all.names) == all.count) &&
                 (survey->unreadable.count == 0) == survey->unreadable.named.empty();
    for (Index i = 0; i < size(); ++i) {
      sound &= starts_[i] >= 0 && sizes_[i] > 0 && starts_[i] <= records_.bytes - sizes_[i] &&
               label(i) >= 0 && label(i) < all.count;
    }
    return sound;
  }

  Records records_;
  std::vector<Index> starts_;
  std::vector<std::int32_t> sizes_;
};

}  // namespace

bool looks_like_safetensors(const fs::path& file) {
  // The upper half of the header's length, and the header's first letter.
  return start_of_file(file, 9).find(std::string_view("\0\0\0\0{", 5)) == 4;
}

// By its text, so that a pack which is cut short still counts as one.
bool is_pack(const fs::path& file) {
  return looks_like_safetensors(file) &&
         start_of_file(file, 4096).find(fmt::format(R"("{}":"pack")", kKindKey)) !=
             std::string::npos;
}

Data open_pack(const fs::path& file) try {
  const SafetensorsFile pack(file);
  Metadata metadata = pack.metadata();
  require(metadata[kKindKey] == "pack", "{} is a safetensors file, but not a pack of images",
          file.string());
  require_version(pack, kCurrentVersion);
  const Json summary = Json::parse(pack.read<std::uint8_t>("summary", pack.dimensions("summary")));
  Data data{summary.at("findings").get<Findings>()};
  data.train = std::make_unique<PackDataset>(pack, "train", summary);
  if (summary.contains("validation"))
    data.validation = std::make_unique<PackDataset>(pack, "validation", summary);
  data.pack = file;
  data.cropped_to = summary.at("cropped_to");
  return data;
} catch (const Json::exception& error) {
  fail("{} has a damaged summary: {}", file.string(), error.what());
}

PackWriter::Record PackWriter::add(std::string_view name, std::string_view file) {
  const Index start = stream_.written();
  stream_.write(name.substr(0, std::min(name.find('\0'), kLongestName)));
  stream_.write({"\0", 1});
  stream_.write(file);
  return {start, static_cast<std::int32_t>(stream_.written() - start)};
}

void PackWriter::commit(const Findings& findings, Index cropped_to, const Split& train,
                        const std::optional<Split>& validation) {
  // So that the numbers after them are aligned.
  stream_.write(std::string(round_up(stream_.written(), 8) - stream_.written(), '\0'));
  stream_.end_tensor("records", DType::u8, {stream_.written()});

  Json summary{
      {"findings", findings}, {"cropped_to", cropped_to}, {"classes", train.labels.classes}};
  const auto add_split = [&](const std::string& name, const Split& split) {
    stream_.add_tensor(name + ".starts", DType::i64, split.starts);
    stream_.add_tensor(name + ".sizes", DType::i32, split.sizes);
    stream_.add_tensor(name + ".labels", DType::i32, split.labels.values);
    summary[name] = split.survey;
  };
  add_split("train", train);
  if (validation) add_split("validation", *validation);
  stream_.add_tensor("summary", DType::u8,
                     summary.dump(-1, ' ', false, Json::error_handler_t::replace));
  stream_.commit({{kKindKey, "pack"}, {kVersionKey, kCurrentVersion}});
}

}  // namespace dither
