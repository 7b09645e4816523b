#include "files/format/format.h"

#include <array>

#include "core/option_reader.h"
#include "core/schema.h"

namespace tailrace::files {
namespace {

bool IsNested(const DataType& type) { return FamilyOf(type) == TypeFamily::kNested; }

bool HasNestedKeys(const DataType& type) {
  return (type.id() == DataType::Id::kMap && IsNested(type.children()[0].type)) ||
         std::ranges::any_of(type.children(), HasNestedKeys, &Field::type);
}

}  // namespace

std::unique_ptr<Decoder> MakeDecoder(Decoding decoding) {
  constexpr std::array kMakers{DecodeParquet, DecodeJson, DecodeCsv};
  const auto make = kMakers.at(static_cast<size_t>(decoding.options.format));
  return make(std::move(decoding));
}

std::unique_ptr<Encoder> MakeEncoder(Encoding encoding) {
  constexpr std::array kMakers{EncodeParquet, EncodeJson, EncodeCsv};
  const auto make = kMakers.at(static_cast<size_t>(encoding.options.format));
  return make(std::move(encoding));
}

Schema Without(Schema columns, const Names& names) {
  std::erase_if(columns, [&](const Field& column) { return Contains(names, column.name); });
  return columns;
}

void CheckColumns(const FileOptions& options, const Schema& columns) {
  for (const std::string& name : options.partition_by) {
    const DataType& type = FieldOf(columns, name).type;
    Require(!IsNested(type), "partition_by cannot name '{}', a {}.", name, type.ToString());
    Require(std::ranges::count(options.partition_by, name) == 1, "partition_by names '{}' twice.",
            name);
  }
  Require(options.partition_by.size() < columns.size(),
          "partition_by must leave at least one column for the files.");
  const FileFormat format = options.format;
  for (const auto& [name, type] : columns) {
    if ((format == FileFormat::kCsv && IsNested(type)) ||
        (format == FileFormat::kJson && HasNestedKeys(type))) {
      Fail(ErrorKind::kInvalidType, "The format {} cannot hold the column '{}', a {}. Use Parquet.",
           NameOf(format), name, type.ToString());
    }
  }
}

}  // namespace tailrace::files
