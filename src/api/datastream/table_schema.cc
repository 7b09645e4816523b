#include "tailrace/table_schema.h"

#include "core/option_reader.h"
#include "core/schema.h"

namespace tailrace {

TableSchema::TableSchema(Schema fields, Names primary_key)
    : fields_(std::move(fields)), primary_key_(std::move(primary_key)) {
  Require(!fields_.empty(), "A schema needs at least one column.");
  CheckNames(fields_);
  for (const std::string& name : primary_key_) {
    Require(std::ranges::count(primary_key_, name) == 1, "The primary key names '{}' twice.", name);
    DataType& type = fields_[IndexOf(fields_, name)].type;
    type = type.NotNull();
  }
}

}  // namespace tailrace
