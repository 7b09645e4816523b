#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "connector/declaration.h"
#include "core/arrow_bridge.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "files/connectors.h"
#include "files/format/nested_spelling.h"

// The sinks that keep nothing: print and blackhole.
namespace tailrace::files {
namespace {

struct Console {
  static Console Read(OptionReader& read) {
    const auto identifier = read.Text({"print-identifier", "", "Goes before each row."});
    const bool is_error = read.Flag({"standard-error", "", "Prints there instead."}, false);
    read.SkipFromHere("one writer prints all rows");
    read.Integer({"sink.parallelism", "", "No effect."}, 1);
    read.RejectUnknown();
    return {identifier ? *identifier + "> " : "", is_error};
  }

  void Spell(const ChangeBatch& changes, std::string& lines) const {
    constexpr std::array kKinds{"+I", "-U", "+U", "-D"};
    const auto rows = Unwrap(changes.rows()->ToStructArray());
    const Speller spell = RowSpellerOf(*rows);
    for (int64_t row = 0; row < rows->length(); ++row) {
      spell(row, (lines += prefix) += kKinds.at(static_cast<size_t>(changes.kind(row))));
      lines += '\n';
    }
  }

  void Print(std::string_view lines) const {
    std::FILE* const stream = is_standard_error ? stderr : stdout;
    if (std::fwrite(lines.data(), 1, lines.size(), stream) < lines.size() ||
        std::fflush(stream) != 0) {
      Fail(ErrorKind::kOther, "Cannot print: {}.", std::generic_category().message(errno));
    }
  }

  std::string prefix;
  bool is_standard_error = false;
};

class Writer final : public SinkWriter {
 public:
  Writer(std::optional<Console> console, SinkNeeds needs, Counter& rows_written)
      : console_(std::move(console)), needs_(std::move(needs)), rows_written_(rows_written) {}

  SinkNeeds needs() const override { return needs_; }

  void Write(const ChangeBatch& changes) override {
    rows_written_ += changes.num_rows();
    if (!console_) return;
    std::string lines;
    console_->Spell(changes, lines);
    console_->Print(lines);
  }

  void Flush() override {}

  Committable Prepare() override { return {}; }

 private:
  std::optional<Console> console_;
  SinkNeeds needs_;
  Counter& rows_written_;
};

class TrialSink final : public Sink, public Declared {
 public:
  /// With no console, rows are dropped.
  TrialSink(std::optional<Console> console, Names key, Options given, Names skipped)
      : console_(std::move(console)),
        key_(std::move(key)),
        given_(std::move(given)),
        skipped_(std::move(skipped)) {}

  void Validate(const WriteRequest& request) const override {
    for (const std::string& name : key_) IndexOf(request.schema, name);
  }

  Names Describe() const override {
    Names lines{"blackhole"};
    if (console_) lines = {console_->is_standard_error ? "standard error" : "standard output"};
    for (const std::string& option : skipped_) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    return fmt::format("{}, key ({})", console_ ? "print" : "blackhole", Join(key_));
  }

  Declaration Declare() const override {
    const char* const connector = console_ ? "print" : "blackhole";
    return {connector, connector, given_, key_};
  }

  SinkNeeds declared_needs() const override {
    return {.key = key_, .whole_retractions = console_.has_value()};
  }

  std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& /*request*/,
                                           const JobContext& context) const override {
    return std::make_unique<Writer>(console_, declared_needs(),
                                    (*context.metrics)["sink.rows_written"]);
  }

 private:
  std::optional<Console> console_;
  Names key_;
  Options given_;
  Names skipped_;
};

}  // namespace

std::shared_ptr<const Sink> MakePrintSink(const Options& options, Names key) {
  OptionReader read(options);
  const Console console = Console::Read(read);
  return std::make_shared<TrialSink>(console, std::move(key), options, read.skipped());
}

std::vector<OptionInfo> PrintDeclarations() {
  OptionReader read({});
  Console::Read(read);
  return read.declared();
}

std::shared_ptr<const Sink> MakeBlackholeSink(const Options& options, Names key) {
  OptionReader(options).RejectUnknown();
  return std::make_shared<TrialSink>(std::nullopt, std::move(key), options, Names());
}

}  // namespace tailrace::files
