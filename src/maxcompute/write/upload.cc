#include "maxcompute/write/upload.h"

#include "core/fail.h"

namespace tailrace::maxcompute {

Request UploadTarget::Put(std::string_view resource, HttpFields query, const Body& body) const {
  Request request = client.Tunnel("PUT", resource, spec(), std::move(query));
  request.headers["Content-Type"] = "application/octet-stream";
  if (options.compression != Compression::kRaw) {
    request.headers["Content-Encoding"] = EncodingOf(options.compression);
  }
  request.body = body.bytes.view();
  return request;
}

void UploadTarget::CheckColumns(const std::vector<Column>& columns) const {
  const auto is_same = [](const Column& ours, const Column& theirs) {
    return IsSameName(ours.name, theirs.name) && ours.type.kind == theirs.type.kind;
  };
  // An upsert's records end in columns of their own, so not even an added one is harmless.
  const bool may_grow = options.mode != WriteOptions::Mode::kUpsert;
  const auto [ours, theirs] = std::ranges::mismatch(table.columns, columns, is_same);
  if (ours == table.columns.end() && (may_grow || theirs == columns.end())) return;
  Fail(ErrorKind::kSchema, "The columns of {} have changed. Start the job again.", table.label);
}

const Bucketing& Upload::bucketing() const {
  static const Bucketing kOneBucket;
  return kOneBucket;
}

std::string CommitAction(const Client& client, const PreparedSession& session) {
  return fmt::format("Committing {}{}{}", client.label(),
                     session.partition.empty() ? "" : ", partition ", session.partition);
}

}  // namespace tailrace::maxcompute
