#include "api/datastream/custom_sink.h"

#include <mutex>
#include <ostream>

#include "api/datastream/rows.h"
#include "connector/duplicates.h"
#include "connector/sink.h"
#include "core/fail.h"
#include "core/schema.h"

namespace tailrace::datastream {
namespace {

class FunctionWriter final : public SinkWriter {
 public:
  FunctionWriter(SinkFunction& function, SinkNeeds needs, Schema schema, std::stop_token stop)
      : function_(function),
        needs_(std::move(needs)),
        schema_(std::move(schema)),
        stop_(std::move(stop)) {
    function_.Open(schema_, stop_);
  }

  SinkNeeds needs() const override { return needs_; }

  void Write(const ChangeBatch& changes) override {
    function_.Invoke(ViewOf(changes, schema_), stop_);
    has_unflushed_ = true;
  }

  void Flush() override {
    if (std::exchange(has_unflushed_, false)) function_.Flush(stop_);
    // A flush that gave up on a cancellation has not made its rows durable.
    ThrowIfStopped(stop_);
  }

  Committable Prepare() override {
    Flush();
    return {};
  }

 private:
  SinkFunction& function_;
  SinkNeeds needs_;
  Schema schema_;
  std::stop_token stop_;
  bool has_unflushed_ = false;
};

class FunctionSink final : public Sink {
 public:
  /// What is only shown to people may be shown twice, with no need to ask.
  FunctionSink(std::string name, std::unique_ptr<SinkFunction> function, bool only_shows)
      : name_(std::move(name)),
        function_(std::move(function)),
        needs_{function_->key()},
        only_shows_(only_shows) {}

  void Validate(const WriteRequest& request) const override {
    for (const std::string& name : needs_.key) IndexOf(request.schema, name);
  }

  Names Describe() const override {
    return needs_.key.empty() ? Names{name_} : Names{name_, "key: " + Join(needs_.key)};
  }

  std::string Identity() const override { return Join(Describe()); }
  SinkNeeds declared_needs() const override { return needs_; }

  std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& request,
                                           const JobContext& context) const override {
    if (needs_.key.empty() && !only_shows_) {
      RequireDuplicatesAllowed(request, context.config, "The sink " + name_ + " has no key",
                               "Give it one with SinkFunction::key");
    }
    return std::make_unique<FunctionWriter>(*function_, needs_, request.schema, context.stop);
  }

 private:
  std::string name_;
  std::unique_ptr<SinkFunction> function_;
  SinkNeeds needs_;
  bool only_shows_;
};

class Printer final : public SinkFunction {
 public:
  Printer(std::ostream& out, std::string label)
      : out_(out), prefix_(label.empty() ? "" : std::move(label) + "> ") {}

  void Invoke(const RowBatch& rows, const std::stop_token& /*stop*/) override {
    std::string lines;
    for (const RowData row : rows) {
      lines.append(prefix_).append(ToString(row.kind())).push_back('[');
      for (int column = 0; column < row.arity(); ++column) {
        lines.append(column > 0 ? ", " : "").append(ToString(row.Get(column)));
      }
      lines += "]\n";
    }
    static std::mutex mutex;  // Several sinks may share a stream.
    const std::scoped_lock lock(mutex);
    if (!(out_ << lines << std::flush)) Fail(ErrorKind::kOther, "Print cannot write its output.");
  }

 private:
  std::ostream& out_;
  std::string prefix_;
};

}  // namespace

Destination ToFunction(std::string name, std::unique_ptr<SinkFunction> function) {
  return Destination(
      std::make_shared<FunctionSink>(std::move(name), std::move(function), /*only_shows=*/false));
}

Destination ToText(std::ostream& out, std::string label) {
  return Destination(std::make_shared<FunctionSink>(
      "lines of text", std::make_unique<Printer>(out, std::move(label)), /*only_shows=*/true));
}

}  // namespace tailrace::datastream
