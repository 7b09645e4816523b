#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "connector/source.h"

// A table that answers a batch of keys with its rows. Deduplication, concurrency and caching are
// written once, above it.
namespace tailrace {

/// What one join asks of a table.
struct LookupRequest {
  Schema columns;
  /// The columns, among `columns`, by which rows are found.
  Names key;
  /// Resolved conditions. The plan applies them too, so the table may use any or none.
  std::vector<Expression> filters = {};
};

struct CacheOptions {
  enum class Policy : uint8_t { kNone, kLru, kAll };

  Policy policy = Policy::kNone;
  /// Past this, `kLru` evicts and `kAll` fails.
  int64_t max_rows = 0;
  /// How long `kLru` keeps an answer, and how often `kAll` reloads.
  Duration ttl = kForever;
  bool keeps_misses = true;
  /// How `kAll` retries a load that failed in a way that may pass, beyond its source's own retries.
  int64_t load_retries = 0;
  /// If set, `kAll` puts off a reload while this is true of the local wall-clock time.
  std::function<bool(Timestamp)> forbids_reload = {};
};

struct LookupOptions {
  CacheOptions cache;
  /// The most calls of `Fetch` at once.
  int concurrency = 1;
  /// Set if the user has capped the keys of one call.
  std::optional<int64_t> max_keys = std::nullopt;
};

/// One job's way to a table. Thread-safe.
class LookupReader {
 public:
  virtual ~LookupReader() = default;

  /// The rows that have one of `keys`, in any order; other rows may come with them. The keys are
  /// distinct and ascending, hold no NULL, and have the types of the request's key. A failure is
  /// thrown.
  virtual ChangeBatch Fetch(const ChangeBatch& keys) = 0;
};

/// Immutable, and shared by plans and jobs.
class LookupTable {
 public:
  virtual ~LookupTable() = default;

  virtual const LookupOptions& options() const = 0;

  /// Lines for `explain`, free of secrets; the first names the table. It opens no connection.
  virtual Names Describe(const LookupRequest& request) const = 0;

  /// Checks the server. Never called with the cache `kAll`.
  virtual std::unique_ptr<LookupReader> Open(const LookupRequest& request,
                                             const JobContext& context) const = 0;
  /// All rows, as a bounded source, which the cache `kAll` reads anew for each load.
  virtual std::shared_ptr<const Source> Scan() const = 0;
};

/// Why a scan skips the options of a dimension.
constexpr std::string_view kForLookupsOnly = "for lookup joins only";

/// Leaves in `skipped` the options that a dimension skips too.
inline void KeepSkippedByLookups(Names& skipped) {
  const std::string ending = '(' + std::string(kForLookupsOnly) + ')';
  std::erase_if(skipped, [&](const std::string& option) { return option.ends_with(ending); });
}

/// A lookup table as a join sees it: filtered, and with its own columns.
struct DimensionView {
  std::shared_ptr<const LookupTable> table;
  LookupRequest request;
  /// Resolved, over the request's columns; one for each field of `schema`.
  std::vector<Expression> columns = {};
  Schema schema = {};
};

}  // namespace tailrace
