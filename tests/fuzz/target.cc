// libFuzzer's entry points: fuzz --target=NAME [--write-seeds=FOLDER] [its own arguments]

#include "target.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "tailrace/error.h"
#include "tailrace/log.h"

namespace tailrace::fuzz {
namespace {

constexpr std::string_view kSeparator = "<~>";

std::map<std::string_view, const Target*>& Targets() {
  static std::map<std::string_view, const Target*> targets;
  return targets;
}

const Target* chosen = nullptr;

std::string ValueOf(std::string_view flag, std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return std::string(argument.substr(flag.size()));
  }
  return "";
}

/// A seed that is refused would leave the fuzzer at the parser's door, so that is a failure.
void WriteSeeds(const std::string& folder) {
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    const std::string path = fmt::format("{}/seed-{}", folder, ++number);
    Require((std::ofstream(path) << seed << std::flush).good(), "cannot write " + path);
    try {
      Input input(seed);
      chosen->run(input);
    } catch (const Error& error) {
      Require(false, fmt::format("{} is refused: {}", path, error.what()));
    }
  }
}

}  // namespace

std::string Input::Of(std::initializer_list<size_t> choices, const Names& pieces) {
  std::string bytes;
  for (const size_t choice : choices) bytes += static_cast<char>(choice);
  return bytes + Join(pieces, kSeparator);
}

size_t Input::Choice(size_t count) {
  if (rest_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return byte % count;
}

std::string_view Input::Piece() {
  const std::string_view piece = rest_.substr(0, rest_.find(kSeparator));
  rest_.remove_prefix(std::min(piece.size() + kSeparator.size(), rest_.size()));
  if (piece.empty()) return "";
  return {pieces_.emplace_back(piece.begin(), piece.end()).data(), piece.size()};
}

Target::Target(std::string_view name, Names (*seeds)(), void (*run)(Input&))
    : seeds(seeds), run(run) {
  Targets()[name] = this;
}

void Require(bool holds, std::string_view what, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: {}\n", where.file_name(), where.line(), what);
  std::abort();
}

void RequireValid(const arrow::Array& values) {
  const arrow::Status status = values.ValidateFull();
  Require(status.ok(), status.message());
}

void RequireValid(const ChangeBatch& changes) {
  const arrow::Status status = changes.rows()->ValidateFull();
  Require(status.ok(), status.message());
  RequireValidKinds(changes);
}

void RequireValidKinds(const ChangeBatch& changes) {
  Require(changes.inserts_only() || std::ssize(changes.kinds()) == changes.num_rows(),
          "not one kind for each row");
  for (const RowKind kind : changes.kinds()) Require(kind <= RowKind::kDelete, "an unknown kind");
}

void RequireEqual(const arrow::Array& left, const arrow::Array& right) {
  if (left.Equals(right, arrow::EqualOptions::Defaults().nans_equal(true))) return;
  Require(false, fmt::format("{} became {}", left.ToString(), right.ToString()));
}

std::string Vector(const std::string& path) {
  std::ostringstream bytes;
  Require((bytes << std::ifstream(VECTORS + path).rdbuf()).good(), "cannot read " + path);
  return bytes.str();
}

// NOLINTNEXTLINE(readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments(*values, *count);
  const auto found = Targets().find(ValueOf("--target=", arguments));
  Require(found != Targets().end(), "--target=NAME must name a file tests/fuzz/NAME_fuzz.cc");
  chosen = found->second;
  SetLogHandler(nullptr);
  if (const std::string folder = ValueOf("--write-seeds=", arguments); !folder.empty()) {
    WriteSeeds(folder);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  try {
    Input input({bytes, size});
    chosen->run(input);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the one way to refuse an input.
  }
  return 0;
}

}  // namespace tailrace::fuzz
