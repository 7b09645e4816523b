#include "maxcompute/partition_spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <array>
#include <set>

#include "core/fail.h"
#include "core/log.h"

namespace tailrace::maxcompute {
namespace {

using Pick = PartitionSpec::Pick;

constexpr std::string_view kDone = ".done";

Pick PickNamed(std::string_view text) {
  constexpr auto kFunctions =
      std::to_array<std::string_view>({"max_pt()", "max_two_pt()", "max_pt_with_done()"});
  const auto* const found = std::ranges::find(kFunctions, AsciiLower(text));
  return found == kFunctions.end() ? Pick::kAll : static_cast<Pick>(found - kFunctions.begin() + 1);
}

std::string_view Unquote(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

bool MatchesPattern(std::string_view value, const std::string& pattern) {
  const Names pieces = absl::StrSplit(pattern, '*');
  if (pieces.size() == 1) return value == pattern;
  if (!value.starts_with(pieces.front())) return false;
  value.remove_prefix(pieces.front().size());
  for (size_t i = 1; i + 1 < pieces.size(); ++i) {
    const size_t at = value.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    value.remove_prefix(at + pieces[i].size());
  }
  return value.ends_with(pieces.back());
}

/// Text that sorts as the value would with its runs of digits compared as numbers.
std::string NumericOrderOf(std::string_view value) {
  constexpr size_t kWidth = 40;
  std::string order;
  while (!value.empty()) {
    const size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
    if (digits > 0) order.append(kWidth - std::min(digits, kWidth), '0');
    order += value.substr(0, std::max<size_t>(digits, 1));
    value.remove_prefix(std::max<size_t>(digits, 1));
  }
  return order;
}

Names NumericOrderOf(Names values) {
  for (std::string& value : values) value = NumericOrderOf(value);
  return values;
}

Names Leading(const Names& values, size_t count) {
  return {values.begin(), values.begin() + static_cast<ptrdiff_t>(std::min(count, values.size()))};
}

bool IsMarker(const Names& values) {
  return std::ranges::any_of(values, [](const auto& value) { return value.ends_with(kDone); });
}

/// The first `depth` values of the partitions that `pick` chooses.
std::set<Names> Greatest(const std::vector<Partition>& partitions, Pick pick, size_t depth,
                         const std::function<bool(const Partition&)>& is_empty) {
  std::set<Names> all;
  for (const Partition& partition : partitions) all.insert(Leading(partition.values, depth));
  const auto is_done = [&](Names twin) {
    twin.back() += kDone;
    return all.contains(twin);
  };
  std::set<Names> chosen;
  const size_t wanted = pick == Pick::kGreatestTwo ? 2 : 1;
  for (auto one = partitions.rbegin(); one != partitions.rend() && chosen.size() < wanted; ++one) {
    const Names values = Leading(one->values, depth);
    if (IsMarker(values) || chosen.contains(values)) continue;
    if (pick == Pick::kGreatestDone ? is_done(values) : !is_empty(*one)) chosen.insert(values);
  }
  return chosen;
}

/// The functions compare text, as the vendor's do, which surprises once `hh=9` has an `hh=10`.
void WarnOfGreaterNumber(const std::string& function, const Names& chosen,
                         const std::vector<Partition>& partitions) {
  const Names order = NumericOrderOf(chosen);
  for (const Partition& partition : partitions) {
    const Names values = Leading(partition.values, chosen.size());
    if (values >= chosen || IsMarker(values) || NumericOrderOf(values) <= order) continue;
    LogWarning(fmt::format(
        "{} compares partitions as text, so it chose '{}' over '{}'. Pad numbers with zeros, or "
        "name the partition.",
        function, Join(chosen, ","), Join(values, ",")));
    return;
  }
}

}  // namespace

bool IsPartitionValue(std::string_view value) {
  return !value.empty() && value == Trim(value) &&
         std::ranges::none_of(value, absl::ascii_iscntrl) &&
         value.find_first_of(",/='\"") == std::string_view::npos;
}

PartitionSpec PartitionSpec::Parse(std::string_view option, std::string_view text) {
  PartitionSpec spec{std::string(option), std::string(text), {}, PickNamed(Trim(text))};
  if (Trim(text).empty() || spec.pick != Pick::kAll) return spec;
  const Names parts = absl::StrSplit(spec.text, absl::ByAnyChar(",/"));
  for (const std::string_view part : parts) {
    const size_t equals = part.find('=');
    Level level{std::string(Trim(part.substr(0, equals)))};
    if (equals != std::string_view::npos) level.value = Unquote(Trim(part.substr(equals + 1)));
    if (level.name.empty() || FindNamed(spec.levels, level.name) >= 0 || spec.picks_level ||
        !IsPartitionValue(level.value.value_or("any"))) {
      Fail(ErrorKind::kInvalidArgument,
           "{} cannot be '{}'. Write it as 'ds=20260428,hh=08', with each column once, a function "
           "only last, and no '=', ',', '/' or quote in a value.",
           option, text);
    }
    spec.pick = PickNamed(level.value.value_or(""));
    spec.picks_level = spec.pick != Pick::kAll;
    if (spec.picks_level) level.value = "*";
    spec.levels.push_back(std::move(level));
  }
  return spec;
}

bool PartitionSpec::has_bare_names() const {
  return std::ranges::any_of(levels, [](const Level& level) { return !level.value; });
}

bool PartitionSpec::is_literal() const {
  const auto has_wildcard = [](const Level& one) { return Contains(one.value.value_or(""), '*'); };
  return pick == Pick::kAll && std::ranges::none_of(levels, has_wildcard);
}

PartitionSpec PartitionSpec::Bind(const Table& table) const {
  if (!empty() && table.partition_columns.empty()) {
    Fail(ErrorKind::kInvalidArgument, "{} has no partitions, so leave {} out.", table.label,
         option);
  }
  const Names names = NamesOf(table.partition_columns);
  PartitionSpec bound{option, text, {}, pick, picks_level};
  for (const Level& level : levels) {
    const int index = FindNamed(table.partition_columns, level.name);
    if (index < 0) {
      Fail(ErrorKind::kInvalidArgument, "{} names '{}', and {} is partitioned by ({}).{}", option,
           level.name, table.label, Join(names), SuggestNearest(level.name, names));
    }
    while (std::ssize(bound.levels) <= index)
      bound.levels.push_back({names[bound.levels.size()], "*"});
    bound.levels[index].value = level.value;
    const StoredType::Kind kind = table.partition_columns[index].type.kind;
    bound.levels[index].is_integer =
        kind >= StoredType::Kind::kTinyint && kind <= StoredType::Kind::kBigint;
  }
  return bound;
}

Names PartitionSpec::Prefix() const {
  Names prefix;
  for (const Level& level : levels) {
    if (!level.value || Contains(*level.value, '*')) break;
    prefix.push_back(*level.value);
  }
  return prefix;
}

std::vector<Partition> PartitionSpec::Select(
    std::vector<Partition> partitions,
    const std::function<bool(const Partition&)>& is_empty) const {
  std::erase_if(partitions, [&](const Partition& partition) {
    return !std::ranges::equal(Leading(partition.values, levels.size()), levels,
                               [](const std::string& value, const Level& level) {
                                 return MatchesPattern(value, level.value.value_or("*"));
                               });
  });
  if (pick == Pick::kAll) return partitions;
  const size_t depth = picks_level ? levels.size() : SIZE_MAX;
  std::set<Names> chosen = Greatest(partitions, pick, depth, is_empty);
  if (chosen.empty()) chosen = Greatest(partitions, pick, depth, [](const auto&) { return false; });
  if (!chosen.empty()) WarnOfGreaterNumber(text, *chosen.rbegin(), partitions);
  std::erase_if(partitions, [&](const Partition& partition) {
    return !chosen.contains(Leading(partition.values, depth));
  });
  return partitions;
}

bool PartitionSpec::StartsBy(const Names& values) const {
  const auto comparable = [&](Names texts) {
    for (size_t i = 0; i < std::min(texts.size(), levels.size()); ++i) {
      const auto number = levels[i].is_integer ? ParseNumber<int64_t>(texts[i]) : std::nullopt;
      // Flipping the sign bit puts the negative ones first.
      if (number) texts[i] = fmt::format("{:020}", static_cast<uint64_t>(*number ^ INT64_MIN));
    }
    return texts;
  };
  const Names start = comparable(Prefix());
  const Names given = comparable(values);
  return given >= start || NumericOrderOf(given) >= NumericOrderOf(start);
}

}  // namespace tailrace::maxcompute
