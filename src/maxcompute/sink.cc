#include "maxcompute/sink.h"

#include <array>

#include "connector/duplicates.h"
#include "core/option_reader.h"
#include "maxcompute/declaration.h"
#include "maxcompute/write/writer.h"

namespace tailrace::maxcompute {
namespace {

using Mode = WriteOptions::Mode;

class TableSink final : public Sink, public Declared {
 public:
  explicit TableSink(const Options& given) : given_(given), options_(WriteOptions::Parse(given)) {}

  void Validate(const WriteRequest& request) const override {
    Require(request.change_mode == ChangeMode::kInsertOnly || options_.mode == Mode::kUpsert,
            "The frame has updates and deletes, and this write only appends to {}. Write a Delta "
            "table with enable_upsert=True.",
            options_.login.label());
    Require(request.bounded || !options_.overwrites,
            "overwrite needs a frame that ends, and this one is an endless stream.");
  }

  Names Describe() const override {
    constexpr std::array kModes{"block upload", "stream upload", "upsert"};
    Names lines{fmt::format("{} MaxCompute table {}", options_.overwrites ? "Overwrite" : "Write",
                            options_.login.label()),
                fmt::format("mode: {}", kModes.at(static_cast<size_t>(options_.mode)))};
    if (!options_.partition.empty()) lines.push_back("partition: " + options_.partition.text);
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  // A block upload and a stream may take over from each other.
  std::string Identity() const override {
    const char* const upsert = options_.updates_partially ? ", by partial upsert" : ", by upsert";
    return fmt::format("{}, partition '{}'{}", Describe().front(), options_.partition.text,
                       options_.mode == Mode::kUpsert ? upsert : "");
  }

  Declaration Declare() const override {
    return DeclareTable(given_, WriteOptions::Declarations());
  }

  std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& request,
                                           const JobContext& context) const override {
    if (options_.mode == Mode::kStream) {
      RequireDuplicatesAllowed(
          request, context.config,
          fmt::format("use_stream_tunnel shows rows in {} at once", options_.login.label()),
          "Leave it out");
    }
    return MakeWriter(options_, request, context);
  }

  void Commit(const Committable& prepared, const WriteRequest& /*request*/,
              const JobContext& context) const override {
    maxcompute::Commit(prepared, options_, context);
  }

 private:
  Options given_;
  WriteOptions options_;
};

}  // namespace

std::shared_ptr<const Sink> MakeSink(const Options& options) {
  return std::make_shared<TableSink>(options);
}

}  // namespace tailrace::maxcompute
