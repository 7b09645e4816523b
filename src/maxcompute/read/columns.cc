#include "maxcompute/read/columns.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/one_block.h"
#include "core/schema.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "maxcompute/codec/convert.h"

namespace tailrace::maxcompute {
namespace {

std::string Remedy(const Misfit& misfit, const DataType& inferred, const DataType& declared) {
  if (misfit.reason == Misfit::Reason::kNotUtf8) {
    return FamilyOf(inferred) == TypeFamily::kNested ? "Declare its text as binary()."
                                                     : "Declare it as binary().";
  }
  if (misfit.reason == Misfit::Reason::kNull && !declared.nullable())
    return "Leave out not_null().";
  if (declared.Nullable() != inferred) return fmt::format("Declare it as {}.", inferred.ToString());
  return FamilyOf(inferred) == TypeFamily::kTimestamp
             ? "Declare it with a precision of 6, or as string()."
             : "Declare it as string().";
}

}  // namespace

Table Narrow(Table table, const Schema& declared) {
  const std::vector<Column> all = AllColumns(table);
  for (const Field& field : declared) {
    const int index = FindNamed(all, field.name);
    if (index < 0) {
      Fail(ErrorKind::kSchema, "{} has no column '{}'.{}", table.label, field.name,
           SuggestNearest(field.name, NamesOf(all)));
    }
    if (const DataType inferred = InferType(all[index]); !CanConvert(inferred, field.type)) {
      Fail(ErrorKind::kSchema,
           "The column '{}' of {} is {}, which cannot be read as {}. Declare it as {}.", field.name,
           table.label, all[index].type.text, field.type.ToString(), inferred.ToString());
    }
  }
  std::erase_if(table.columns,
                [&](const Column& one) { return FindNamed(declared, one.name) < 0; });
  return table;
}

Assembler::Assembler(Table table, const Read& read)
    : table_(std::move(table)),
      request_(read.request),
      zone_(read.context.config.time_zone),
      copies_(!read.options.uses_storage_api),
      schema_(ToArrow(request_.columns)),
      bad_rows_(read.context) {
  const std::vector<Column> all = AllColumns(table_);
  for (const Field& field : request_.columns) {
    const int index = FindNamed(all, field.name);
    if (index < 0) {
      Fail(ErrorKind::kContinuity, "The saved read of {} lacks the column '{}'. Start anew.",
           table_.label, field.name);
    }
    sources_.push_back(index);
  }
}

Assembler::Array Assembler::AsDeclared(Array values, const Column& column, const Field& field,
                                       const Names& partition) const {
  const DataType inferred = InferType(column);
  try {
    return Convert(std::move(values), inferred, field.type, zone_);
  } catch (const Misfit& misfit) {
    Fail(ErrorKind::kData, "The column '{}' of {} holds {}, which {} cannot hold. {}", field.name,
         table_.Label(partition), misfit.what(), field.type.ToString(),
         Remedy(misfit, inferred, field.type));
  }
}

/// Of one row.
Assembler::Array Assembler::PartitionColumn(const Field& field, const Names& values) const {
  const int level = FindNamed(table_.partition_columns, field.name);
  const Column& column = table_.partition_columns.at(level);
  const DataType inferred = InferType(column);
  const std::string& text = values.at(level);
  const bool is_text = FamilyOf(inferred) == TypeFamily::kText;
  const auto scalar = is_text || FamilyOf(inferred) == TypeFamily::kExactNumber
                          ? std::make_shared<arrow::BinaryScalar>(text)
                          : ToScalar(text, inferred);
  return AsDeclared(Unwrap(arrow::MakeArrayFromScalar(*scalar, 1)), column, field, values);
}

ChangeBatch Assembler::Assemble(const WireRows& rows, const Names& values) const {
  try {
    return AsRequested(rows, values);
  } catch (const Error& error) {
    bad_rows_.Tolerate(error);
  }
  return bad_rows_.Map(Legible(rows), schema_, [&](const ChangeBatch& run) {
    return AsRequested({run.num_rows(), run.rows()->columns()}, values);
  });
}

/// For dead letters: named, and in their inferred types where those can hold them.
ChangeBatch Assembler::Legible(const WireRows& rows) const {
  const std::vector<Column> all = AllColumns(table_);
  arrow::ArrayVector columns = rows.columns;
  arrow::FieldVector fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    const DataType inferred = InferType(all[i]);
    try {
      columns[i] = Convert(columns[i], inferred, inferred, zone_);
    } catch (const Misfit&) {
      columns[i] = rows.columns[i];
    }
    fields.push_back(arrow::field(all[i].name, columns[i]->type()));
  }
  return ChangeBatch(arrow::RecordBatch::Make(arrow::schema(fields), rows.count, columns));
}

ChangeBatch Assembler::AsRequested(const WireRows& rows, const Names& values) const {
  arrow::ArrayDataVector columns;
  const size_t data_columns = table_.columns.size();
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Field& field = request_.columns[i];
    const size_t source = sources_[i];
    if (source >= rows.columns.size()) {
      const auto value = Unwrap(PartitionColumn(field, values)->GetScalar(0));
      columns.push_back(Unwrap(arrow::MakeArrayFromScalar(*value, rows.count))->data());
      continue;
    }
    const Column& column = source < data_columns ? table_.columns[source]
                                                 : table_.partition_columns[source - data_columns];
    columns.push_back(AsDeclared(rows.columns[source], column, field, values)->data());
  }
  if (copies_) MoveToOneBlock(columns);
  return ChangeBatch(arrow::RecordBatch::Make(schema_, rows.count, std::move(columns)));
}

void Assembler::Prune(std::vector<Partition>& partitions) const {
  const auto is_level = [&](const auto& name) {
    return FindNamed(table_.partition_columns, name) >= 0;
  };
  for (const Expression& filter : request_.filters) {
    Names names;
    CollectColumns(filter, names);
    if (names.empty() || !std::ranges::all_of(names, is_level) || !IsDeterministic(filter))
      continue;
    Schema levels;
    for (const std::string& name : names) levels.push_back(FieldOf(request_.columns, name));
    const Evaluator passes = CompileCondition(filter, levels);
    const auto schema = ToArrow(levels);
    std::erase_if(partitions, [&](const Partition& partition) {
      arrow::ArrayVector row;
      for (const Field& field : levels) row.push_back(PartitionColumn(field, partition.values));
      try {
        return ValueAt(*passes(*arrow::RecordBatch::Make(schema, 1, row)), 0) != Value(true);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kData) throw;
        return false;  // An earlier condition may keep the partition's rows from this one.
      }
    });
  }
}

}  // namespace tailrace::maxcompute
