#include "core/dead_letters.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <absl/time/clock.h>
#include <arrow/record_batch.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/disk.h"
#include "core/log.h"
#include "core/overloaded.h"
#include "core/shown_value.h"

namespace tailrace {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json ToJson(const Value& value) {
  return std::visit<Json>(
      Overloaded{
          [](std::monostate) { return nullptr; },
          [](bool flag) { return flag; },
          [](int64_t number) { return number; },
          [&](double number) {
            return std::isfinite(number) ? Json(number) : Json(ToString(value));
          },
          [](const std::string& text) { return text; },
          [](const Bytes& bytes) { return "\\x" + absl::BytesToHexString(bytes.data); },
          [](const std::vector<Value>& items) {
            Json list = Json::array();
            for (const Value& item : items) list.push_back(ToJson(item));
            return list;
          },
          [](const Map& map) {
            Json pairs = Json::array();
            for (const auto& [key, item] : map.entries) {
              pairs.push_back(Json::array({ToJson(key), ToJson(item)}));
            }
            return pairs;
          },
          [](const Struct& row) {
            Json fields = Json::object();
            for (const auto& [name, item] : row.fields) fields[name] = ToJson(item);
            return fields;
          },
          [&](const auto& /*decimal_or_time*/) { return ToString(value); },
      },
      value);
}

std::string FolderOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

}  // namespace

DeadLetter DeadLetter::Of(const ChangeBatch& changes, int64_t row, std::string error) {
  const arrow::RecordBatch& rows = *changes.rows();
  Struct values;
  for (int i = 0; i < rows.num_columns(); ++i) {
    values.fields.emplace_back(rows.column_name(i), ShownValueAt(*rows.column(i), row));
  }
  return {changes.kind(row), std::move(values), std::move(error)};
}

DeadLetters::DeadLetters(std::string path, std::string job_name)
    : path_(std::move(path)), job_name_(std::move(job_name)) {
  MakeFolders(FolderOf(path_));
  Append("");
}

void DeadLetters::Add(std::span<const DeadLetter> letters, Metrics& step) {
  if (letters.empty()) return;
  const std::string now =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
  const std::string where = fmt::format("{} {}", step.step().role, step.step().name);
  std::string lines;
  for (const DeadLetter& letter : letters) {
    const Json line{{"version", kFormatVersion}, {"time", now},
                    {"job", job_name_},          {"step", where},
                    {"error", letter.error},     {"kind", ToString(letter.kind)},
                    {"row", ToJson(letter.row)}};
    lines += line.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
  }

  const std::scoped_lock lock(mutex_);
  Append(std::move(lines));
  step["dead_letters"] += std::ssize(letters);
  count_ += std::ssize(letters);
  if (count_ < next_warning_) return;
  next_warning_ = 10 * count_;
  LogWarning(
      fmt::format("Bad rows are being passed over: {} so far, the last at {}. They are in {}.",
                  count_, where, Printable(path_)));
}

void DeadLetters::Append(std::string lines) const {
  const auto check = [&](bool succeeded) {
    if (!succeeded) FailTo("write dead letters to", path_, errno);
  };
  const int file = open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  check(file >= 0);
  const absl::Cleanup closing = [file] { close(file); };
  const off_t size = lseek(file, 0, SEEK_END);
  check(size >= 0);
  if (size == 0) Sync(FolderOf(path_));
  if (lines.empty()) return;

  // A crash or a full disk may have cut the last line short.
  if (char last = '\n'; size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n') {
    lines.insert(0, "\n");
  }
  for (std::string_view rest = lines; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    check(written >= 0);
    rest.remove_prefix(written);
  }
  check(fdatasync(file) == 0);
}

}  // namespace tailrace
