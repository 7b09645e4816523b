#include "core/disk.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "files/connectors.h"
#include "files/format/format.h"
#include "files/write/publication.h"
#include "files/write/writer.h"

namespace tailrace::files {
namespace {

class FileSink final : public Sink {
 public:
  FileSink(FileOptions options, Names key) : options_(std::move(options)), key_(std::move(key)) {}

  void Validate(const WriteRequest& request) const override {
    Require(request.bounded || request.change_mode == ChangeMode::kInsertOnly,
            "The frame is an endless stream with updates and deletes, and files can only be added "
            "to. Write to a table with a key, or read with binlog=False.");
    Require(request.bounded || !options_.overwrites,
            "mode='overwrite' needs a frame that ends, and this one is an endless stream.");
    for (const std::string& name : key_) IndexOf(request.schema, name);
    CheckColumns(options_, request.schema);
  }

  Names Describe() const override {
    Names lines{fmt::format("{} files in {}", NameOf(options_.format), Printable(options_.path)),
                options_.overwrites ? "mode: overwrite" : "mode: append"};
    if (!options_.partition_by.empty())
      lines.push_back("partitions: " + Join(options_.partition_by));
    if (!key_.empty()) lines.emplace_back("skipped: primary_key (files take only inserts)");
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    return fmt::format("{} {}, partitioned by ({})", options_.overwrites ? "Overwrite" : "Add to",
                       Describe().front(), Join(options_.partition_by));
  }

  SinkNeeds declared_needs() const override {
    return {.commit_interval = options_.commit_interval};
  }

  std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& request,
                                           const JobContext& context) const override {
    return MakeWriter(options_, request, context);
  }

  void Commit(const Committable& prepared, const WriteRequest& request,
              const JobContext& /*context*/) const override {
    const Publication publication = Publication::From(prepared);
    try {
      publication.Commit();
    } catch (const Error&) {
      // Without a checkpoint, nobody will try again.
      if (!request.replays) publication.Abandon();
      throw;
    }
  }

 private:
  FileOptions options_;
  Names key_;
};

}  // namespace

std::shared_ptr<const Sink> MakeFileSink(const Options& options, Names key) {
  return std::make_shared<FileSink>(FileOptions::Parse(options, FileOptions::Use::kWrite),
                                    std::move(key));
}

}  // namespace tailrace::files
