#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <sstream>

#include "core/text.h"
#include "tailrace/datastream.h"

namespace tailrace::test {

/// Runs a stream that ends, and gives the lines that it prints.
inline Names Printed(const StreamExecutionEnvironment& env, const DataStream& stream) {
  std::stringstream out;
  stream.Print(out);
  env.Execute();
  Names lines;
  for (std::string line; std::getline(out, line);) lines.push_back(line);
  return lines;
}

/// What a custom sink holds, by its stream's first column. Thread-safe.
class Mirror {
 public:
  /// Without a key, each retraction must repeat a live row.
  std::unique_ptr<SinkFunction> Sink(Names key = {}) {
    return std::make_unique<Writer>(*this, std::move(key));
  }

  /// The rows as of the last flush, as in "[1, 'a']".
  Names rows() const {
    const std::scoped_lock lock(mutex_);
    return flushed_;
  }

 private:
  class Writer final : public SinkFunction {
   public:
    Writer(Mirror& mirror, Names key) : mirror_(mirror), key_(std::move(key)) {}

    Names key() const override { return key_; }

    void Invoke(const RowBatch& rows, const std::stop_token& /*stop*/) override {
      for (const RowData row : rows) {
        Values values;
        for (int column = 0; column < row.arity(); ++column) values.push_back(row.Get(column));
        const std::string text = ToString(values);
        const std::string identity = key_.empty() ? text : ToString(row.Get(key_[0].c_str()));
        const bool adds = row.kind() == RowKind::kInsert || row.kind() == RowKind::kUpdateAfter;
        if (!key_.empty()) {
          live_.erase(identity);
        } else if (!adds) {
          if (!live_.contains(identity)) throw std::logic_error("Never added: " + text);
          live_.erase(live_.find(identity));
        }
        if (adds) live_.emplace(identity, text);
      }
    }

    void Flush(const std::stop_token& /*stop*/) override {
      const std::scoped_lock lock(mirror_.mutex_);
      mirror_.flushed_.clear();
      for (const auto& [identity, text] : live_) mirror_.flushed_.push_back(text);
      std::ranges::sort(mirror_.flushed_);
    }

   private:
    Mirror& mirror_;
    Names key_;
    std::multimap<std::string, std::string> live_;
  };

  mutable std::mutex mutex_;
  Names flushed_;
};

}  // namespace tailrace::test
