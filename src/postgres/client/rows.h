#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "core/text.h"
#include "postgres/codec/cell.h"
#include "postgres/sql.h"

struct pg_result;

namespace tailrace::postgres {

/// The answer to a query.
class Rows {
 public:
  /// Reads the columns of a row in text format from left to right. NULL reads as empty text.
  class Row {
   public:
    Row(const Rows& rows, int index) : rows_(rows), index_(index) {}

    std::string Text();
    char Letter() { return Text()[0]; }
    bool Flag() { return Text() == "t"; }
    /// A one-dimensional array of text.
    Names List();

    template <typename T>
    T Number() {
      const auto number = ParseNumber<T>(Text());
      if (!number) FailMalformed("an unreadable number");
      return *number;
    }

    // A row is its own iterator.
    Row operator*() const { return *this; }
    void operator++() { ++index_; }
    bool operator==(const Row& other) const { return index_ == other.index_; }

   private:
    const Rows& rows_;
    int index_;
    int column_ = 0;
  };

  Rows() = default;
  explicit Rows(pg_result* result);

  /// False if libpq had no result to give.
  bool exists() const { return result_ != nullptr; }
  int size() const;
  bool empty() const { return size() == 0; }
  Row operator[](int row) const { return {*this, row}; }
  Row begin() const { return (*this)[0]; }
  Row end() const { return (*this)[size()]; }

  Cell At(int row, int column) const;
  /// One cell for each column.
  void CopyRow(int row, std::span<Cell> cells) const;
  /// For a domain, its base type.
  Oid TypeOf(int column) const;

 private:
  std::shared_ptr<pg_result> result_;
};

}  // namespace tailrace::postgres
