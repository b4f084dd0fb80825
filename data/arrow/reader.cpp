#include "data/arrow/reader.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <optional>
#include <stdexcept>

namespace dither {
namespace {

constexpr int kNone = -1;

int find_column(const parquet::SchemaDescriptor& schema, const std::string& path) {
  const int column = schema.ColumnIndex(path);
  return column >= 0 && schema.Column(column)->max_repetition_level() == 0 ? column : kNone;
}

struct Columns {
  explicit Columns(const parquet::SchemaDescriptor& schema) {
    for (int i = 0; i < schema.num_columns() && image == kNone; ++i) {
      const parquet::ColumnDescriptor& column = *schema.Column(i);
      if (column.physical_type() != parquet::Type::BYTE_ARRAY ||
          !column.logical_type()->is_none() || column.max_repetition_level() > 0)
        continue;
      image = i;
      path = find_column(schema, column.path()->ToDotVector().front() + ".path");
    }
    if (image == kNone) throw std::runtime_error("it has no column that holds images' bytes");
    for (const char* name : {"label", "labels", "fine_label", "cls", "class", "target"}) {
      if (label == kNone) label = find_column(schema, name);
    }
  }

  int image = kNone, path = kNone, label = kNone;
};

// Nothing for a null. Bytes are good until the column is read again.
template <class Type>
std::optional<typename Type::c_type> next_value(parquet::ColumnReader& column) {
  if (column.type() != Type::type_num)
    throw std::runtime_error("its column " + column.descr()->name() + " has the wrong type");
  typename Type::c_type value{};
  std::int16_t level = 0;
  std::int64_t values = 0;
  auto& typed = static_cast<parquet::TypedColumnReader<Type>&>(column);
  if (typed.ReadBatch(1, &level, nullptr, &value, &values) != 1)
    throw std::runtime_error("a column ends early");
  return values == 1 ? std::optional(value) : std::nullopt;
}

std::string_view next_bytes(parquet::ColumnReader& column) {
  return std::string_view(
      next_value<parquet::ByteArrayType>(column).value_or(parquet::ByteArray{}));
}

ParquetRows::Label next_label(parquet::ColumnReader& column) {
  switch (column.type()) {
    case parquet::Type::BYTE_ARRAY:
      return next_bytes(column);
    case parquet::Type::INT32:
      return next_value<parquet::Int32Type>(column).value_or(-1);
    default:
      return next_value<parquet::Int64Type>(column).value_or(-1);
  }
}

}  // namespace
}  // namespace dither

void dither_read_parquet(const char* file, dither::ParquetRows& rows) {
  using namespace dither;
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // or a row group, of any size, would be read whole
  properties.set_page_checksum_verification(true);
  const auto reader = parquet::ParquetFileReader::OpenFile(file, /*memory_map=*/false, properties);
  const auto metadata = reader->metadata();
  const Columns columns(*metadata->schema());
  const auto& notes = metadata->key_value_metadata();
  rows.begin(columns.label == kNone ? "" : metadata->schema()->Column(columns.label)->name(),
             notes ? notes->Get("huggingface").ValueOr("") : "");

  for (int i = 0; i < metadata->num_row_groups(); ++i) {
    const auto group = reader->RowGroup(i);
    const auto open = [&](int column) { return column == kNone ? nullptr : group->Column(column); };
    const auto images = open(columns.image);
    const auto paths = open(columns.path);
    const auto labels = open(columns.label);
    for (std::int64_t row = 0; row < group->metadata()->num_rows(); ++row) {
      // A column of nothing but nulls has no type of its own.
      const bool has_path = paths && paths->type() == parquet::Type::BYTE_ARRAY;
      rows.add(next_bytes(*images), has_path ? next_bytes(*paths) : "",
               labels ? next_label(*labels) : ParquetRows::Label());
    }
  }
}
