#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connector/lookup.h"
#include "postgres/sent_column.h"
#include "postgres/table_read.h"

namespace tailrace::postgres {

/// Fetches rows by key from PostgreSQL. A subclass may spell and send the queries otherwise.
class KeyLookup : public LookupReader {
 public:
  /// `read.request` holds the lookup's columns and filters.
  KeyLookup(TableRead read, Table table, const Names& key);

  ChangeBatch Fetch(const ChangeBatch& keys) final;

 protected:
  /// What a query selects.
  struct Selection {
    Names items;
    /// How the items arrive, which is in binary format, and as which of the server's types.
    std::vector<WireColumn> wire;
    std::vector<Oid> types;
    Names conditions;
  };

  virtual Lease Connect() { return client_.Acquire(); }
  /// Of one query, given the columns.
  virtual int64_t MostKeys(const SentRows& /*keys*/) const {
    return std::numeric_limits<int64_t>::max();
  }
  /// What follows the table's name. It ends in a condition, to which others may be added.
  virtual std::string MatchKeys(const SentRows& keys, Statement& statement) const = 0;
  virtual std::string ListKeys(const SentRows& keys, Statement& statement) const {
    return keys.AddAsQuery(statement);
  }
  /// Runs a statement that writes, or that selects a value as text.
  virtual Rows RunInTransaction(Connection& connection, const Statement& statement) const;
  virtual ChangeBatch Conform(const ChangeBatch& rows) const { return rows; }

  /// A row that a filter hid would pass for a missing one.
  bool pushes_filters() const {
    return read_.options.lookup.push_filters && !read_.options.lookup.inserts_misses;
  }

  const TableRead read_;
  const Table table_;
  const Client client_;
  /// The table's, within the lookup's key; empty if it has none there.
  Names unique_key_;
  Selection selection_;

 private:
  ChangeBatch FetchSome(const ChangeBatch& keys);
  SentRows Fit(const ChangeBatch& keys) const;
  ChangeBatch SelectReadable(const SentRows& keys);
  bool AreReadable(const SentRows& keys) const;
  ChangeBatch Select(const SentRows& keys);
  void Insert(const SentRows& keys);
  ChangeBatch Decode(const Rows& rows) const;

  std::vector<SentColumn> key_;
};

std::unique_ptr<LookupReader> OpenLookup(const TableRead& read, const Names& key);

}  // namespace tailrace::postgres
