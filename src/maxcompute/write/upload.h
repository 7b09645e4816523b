#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/byte_buffer.h"
#include "maxcompute/catalog.h"
#include "maxcompute/options.h"

// The three ways in which the Tunnel takes rows.
namespace tailrace::maxcompute {

/// A whole record stream.
struct Body {
  ByteBuffer bytes;
  int64_t records = 0;
};

/// A session whose rows have all been sent, and show once it is committed.
struct PreparedSession {
  /// As "ds=1,hh=2".
  std::string partition;
  std::string id;
  /// Of a block upload, whose ids are the numbers below this.
  int64_t blocks = 0;
  /// Of its partition, if it is the last session of that.
  int64_t rows = 0;
};

/// What all uploads to one partition need. The referents outlive them.
struct UploadTarget {
  std::string spec() const { return table.Spell(partition); }
  std::string label() const { return table.Label(partition); }

  /// The request that uploads `body`.
  Request Put(std::string_view resource, HttpFields query, const Body& body) const;
  /// Throws unless the table's columns are the first of a session's.
  void CheckColumns(const std::vector<Column>& columns) const;

  Client& client;
  const WriteOptions& options;
  const Table& table;
  Names partition;
};

/// How an upsert session wants its rows divided.
struct Bucketing {
  size_t count = 1;
  std::string hasher = {};
  /// Positions among the table's columns.
  std::vector<int> key = {};
  std::vector<int64_t> column_ids = {};
};

/// One partition's rows, from the first until the next commit.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual const Bucketing& bucketing() const;

  /// Gives the work of sending a body, which any thread may do beside that of other buckets.
  virtual std::function<void()> Sender(size_t bucket, std::shared_ptr<const Body> body) = 0;
  /// Called often, so that the service keeps an idle session.
  virtual void KeepAlive() {}
  /// Called once all bodies are sent. The sessions are to be committed in this order.
  virtual std::vector<PreparedSession> Prepare() = 0;
};

std::unique_ptr<Upload> StartBlockUpload(UploadTarget target, bool overwrites);
std::unique_ptr<Upload> StartStreamUpload(UploadTarget target);
std::unique_ptr<Upload> StartUpsert(UploadTarget target);

// Committing a session again changes nothing.
void CommitBlocks(Client& client, const PreparedSession& session);
void CommitUpsert(Client& client, const PreparedSession& session, const WriteOptions& options);

/// "Committing shop.orders, partition ds=1".
std::string CommitAction(const Client& client, const PreparedSession& session);

constexpr const char* kRoutedServer = "odps-tunnel-routed-server";

}  // namespace tailrace::maxcompute
