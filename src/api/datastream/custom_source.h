#pragma once

#include <memory>

#include "memory/sequential_source.h"
#include "tailrace/datastream.h"

namespace tailrace::datastream {

/// Rows that any number of jobs can read.
std::shared_ptr<const Source> MakeDataSource(const TableSchema& schema,
                                             const std::vector<Values>& rows);

/// Calls a user's function once for all the sinks that read it. The slowest sets the pace.
class CustomSource final : public memory::SequentialSource {
 public:
  CustomSource(const std::string& name, const TableSchema& schema, SourceFunction function,
               SourceTraits traits);
  CustomSource(const CustomSource&) = delete;
  CustomSource& operator=(const CustomSource&) = delete;
  ~CustomSource() override;

  /// Before any of them starts. Throws if an earlier job has read the source.
  void ExpectReaders(size_t count) const;

  Cursor Open(const JobContext& context) const override;

 private:
  class Tee;

  std::unique_ptr<Tee> tee_;
};

}  // namespace tailrace::datastream
