// tailrace's decoders for Hologres, on a capture in memory. README.md describes the file.

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <bit>
#include <iostream>

#include "core/arrow_bridge.h"
#include "core/overloaded.h"
#include "hologres/codec/binlog_decoder.h"
#include "hologres/codec/conformer.h"
#include "hologres/codec/copy_decoder.h"
#include "meter.h"

namespace tailrace::hologres {
namespace {

class Replay {
 public:
  explicit Replay(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    ByteReader reader(bytes);
    const auto next = [&] { return std::string(reader.Take(reader.Read<uint32_t>())); };
    std::istringstream header(next());
    while (!reader.rest().empty()) messages_.push_back(next());

    header >> format_ >> passes_;
    for (postgres::Column column;
         header >> column.name >> column.type_oid >> column.type.modifier;) {
      column.type.scalar = postgres::ScalarOf(column.type_oid);
      if (column.type.scalar == postgres::Scalar::kTimestampTz) column.type.modifier = 3;
      table_.columns.push_back(column);
      names_.push_back(column.name);
      read_.request.columns.push_back({column.name, InferType(column.type)});
    }
  }

  int passes() const { return passes_; }

  /// Decodes all messages once, and calls `consume` with each batch.
  template <typename Consume>
  void Pass(Consume consume) const {
    const Columns columns(read_, table_);
    const Conformer conformer(read_, table_, columns);
    const auto deliver = [&](const std::vector<ChangeBatch>& batches) {
      for (const ChangeBatch& batch : batches) consume(conformer.Apply(batch, {}));
    };
    if (format_ != "binlog") {
      const auto decoder = MakeArrowCopyDecoder("bench", columns.stored, format_ == "arrow_lz4");
      for (const std::string& message : messages_) decoder->Feed(message);
      deliver(decoder->Take());  // The peer too holds the whole result of a COPY.
      return;
    }
    BinlogDecoder decoder("bench", columns, postgres::ChangeLogMode::kAll, std::nullopt);
    const BinlogLayout layout(columns, names_);
    ShardProgress progress;
    for (const std::string& message : messages_) {
      decoder.Decode(BinlogMessage(message), layout, progress);
      if (decoder.is_full() || &message == &messages_.back()) deliver(decoder.Finish());
    }
  }

 private:
  Names messages_;
  std::string format_;
  int passes_ = 0;
  Read read_;
  Table table_{.members = {{}}};
  Names names_;
};

uint64_t NumberOf(const Value& value) {
  return std::visit<uint64_t>(
      Overloaded{
          [](bool flag) { return flag ? 1 : 0; },
          [](int64_t number) { return number; },
          [](double number) { return std::bit_cast<uint64_t>(number); },
          [](const Decimal& number) { return std::stoll(ReplaceAll(number.digits, ".", "")); },
          [](Date date) { return date.days; },
          [](Instant instant) { return instant.micros / 1000; },
          [](const std::string& text) {
            uint64_t number = 0;
            for (const uint8_t byte : text) number = ((number * 256) + byte) % 1'000'000'007;
            return number;
          },
          [](const auto&) { return -1; },
      },
      value);
}

void Measure(const Replay& replay) {
  uint64_t checksum = 0;
  replay.Pass([&](const ChangeBatch& batch) {
    const arrow::ArrayVector columns = batch.rows()->columns();
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      for (const auto& column : columns)
        checksum = (checksum * 31) + NumberOf(ValueAt(*column, row));
    }
  });

  int64_t rows = 0;
  const bench::Stopwatch stopwatch;
  for (int pass = 0; pass < replay.passes(); ++pass) {
    replay.Pass([&](const ChangeBatch& batch) { rows += batch.num_rows(); });
  }
  std::cout << '{' << stopwatch.Read() << R"(, "rows": )" << rows << R"(, "checksum": )" << checksum
            << "}\n"
            << std::flush;
}

}  // namespace
}  // namespace tailrace::hologres

int main() {
  try {
    tailrace::hologres::Measure(tailrace::hologres::Replay(bench::Task("BENCH_CAPTURE")));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
