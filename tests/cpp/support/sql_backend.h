#pragma once

#include "source_conformance.h"
#include "support/database.h"

namespace tailrace::test {

/// A table `t`, which the subclass creates, in a new database of PostgreSQL or Hologres.
class SqlBackend : public Backend {
 public:
  /// `mode` is the change-log mode.
  SqlBackend(const std::string& server, const std::string& mode);

  const Database& database() const { return database_; }
  /// For the sources that are made from now on.
  void SetOption(const std::string& name, const std::string& value) { options_[name] = value; }

  std::shared_ptr<const Source> MakeSource(Read read) override {
    return MakeSource(read, IdAndValue());
  }
  std::shared_ptr<const Source> MakeSource(Read read, const Schema& columns) const;

  std::shared_ptr<const Sink> MakeSink() override;

  Changes Contents() override;
  std::function<void()> Stage(const Changes& writes) override;
  void Load(const Changes& rows) override;

 private:
  Database database_;
  Options options_;
};

}  // namespace tailrace::test
