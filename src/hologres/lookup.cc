#include "hologres/lookup.h"

#include "core/schema.h"
#include "hologres/catalog.h"
#include "hologres/codec/conformer.h"
#include "hologres/fixed_plan.h"
#include "hologres/query.h"
#include "hologres/router.h"
#include "postgres/key_lookup.h"
#include "postgres/push_down.h"

namespace tailrace::hologres {
namespace {

using postgres::SentRows;
using postgres::Statement;

class HologresLookup final : public postgres::KeyLookup {
 public:
  HologresLookup(const Read& read, Connection& connection, const Names& key)
      : KeyLookup(static_cast<const postgres::TableRead&>(read), DescribeRoot(connection, read),
                  key),
        engine_(read.engine.value()),
        columns_(read, table_),
        conformer_(read, table_, columns_),
        router_(client_, engine_, read.hologres.direct_connections) {
    CheckOrientation(connection);
    bool is_plain = true;
    for (WireColumn column : columns_.stored) {
      const std::string& item = selection_.items.emplace_back(SelectItem(column));
      const bool is_cast = item != postgres::QuoteIdentifier(column.declared.name);
      selection_.types.push_back(is_cast ? postgres::kTextOid
                                         : table_.ColumnNamed(column.declared.name).base_type_oid);
      if (is_cast) column.source = {column.source.name, postgres::Scalar::kText};
      selection_.wire.push_back(std::move(column));
      is_plain &= !is_cast;
    }
    Names& conditions = selection_.conditions;
    if (pushes_filters()) {
      std::ranges::copy(TranslateFilters(read.request.filters, columns_.requested,
                                         postgres::TextComparisons::kEquality),
                        std::back_inserter(conditions));
    }
    if (const auto& partitions = read.hologres.logical_partitions; !partitions.columns.empty()) {
      conditions.push_back(InLogicalPartitions(partitions));
    }
    const postgres::UniqueKey* const primary = table_.primary_key();
    is_fixed_ = is_plain && conditions.empty() && table_.root().kind == postgres::relkind::kTable &&
                primary != nullptr && std::ranges::is_permutation(primary->columns, key) &&
                PrefersFixed(read.hologres.fixed_connections, engine_, table_,
                             NamesOf(read.request.columns));
  }

 protected:
  postgres::Lease Connect() override {
    postgres::Lease connection = router_.AcquireForKeys(is_fixed_);
    if (!is_fixed_) connection->SetUp(TextSettings());
    return connection;
  }

  int64_t MostKeys(const SentRows& keys) const override {
    return SendsArrays(keys) ? KeyLookup::MostKeys(keys) : MostRowsAsValues(keys.columns.size());
  }

  std::string MatchKeys(const SentRows& keys, Statement& statement) const override {
    if (SendsArrays(keys)) return "WHERE " + keys.AddAsSet(statement);
    const std::string any = AddKeysOneByOne(keys, statement);
    return selection_.conditions.empty() ? "WHERE " + any : fmt::format("WHERE ({})", any);
  }

  std::string ListKeys(const SentRows& keys, Statement& statement) const override {
    return AddRows(keys, statement);
  }

  Rows RunInTransaction(Connection& connection, const Statement& statement) const override {
    return connection.Execute(statement, postgres::Format::kBinary);
  }

  ChangeBatch Conform(const ChangeBatch& rows) const override { return conformer_.Apply(rows, {}); }

 private:
  void CheckOrientation(Connection& connection) const {
    const PartName name{table_.schema, table_.name};
    if (read_.options.lookup.allows_column_table ||
        !ReadProperties(connection, {name})[name.Quoted()].is_column_store)
      return;
    Fail(ErrorKind::kSetup,
         "{} is stored by column, which is slow to look up. Create it with orientation = 'row' or "
         "'row,column', or accept that with lookup_column_table=True.",
         table_.label());
  }

  bool SendsArrays(const SentRows& keys) const {
    return engine_ >= since::kGetByArrays && CanSendAsArrays(keys);
  }

  Version engine_;
  Columns columns_;
  Conformer conformer_;
  Router router_;
  bool is_fixed_ = false;
};

}  // namespace

std::unique_ptr<LookupReader> OpenLookup(const Read& read, const Names& key) {
  return read.options.LookupClient(read.context.stop).WithConnection([&](Connection& connection) {
    return std::make_unique<HologresLookup>(read, connection, key);
  });
}

}  // namespace tailrace::hologres
