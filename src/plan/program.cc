// Checkpoints store the fingerprint. What changes it for a program needs a new format version.

#include "plan/program.h"

#include <absl/strings/escaping.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/hash.h"
#include "core/overloaded.h"
#include "core/schema.h"
#include "expression/node.h"
#include "plan/explain.h"

namespace tailrace {
namespace {

std::string Digest(const Names& parts) {
  std::string text;
  for (const std::string& part : parts) text += fmt::format("{}:{}", part.size(), part);
  return absl::BytesToHexString(Fingerprint(text));
}

/// A node's rows, in terms of the last numbered step before it.
struct Rows {
  std::string Of(const std::string& name) const { return Of(Col(name)); }

  std::string Of(const Expression& formula) const {
    const Expression defined = Substitute(formula, names, definitions);
    const auto* const column = As<ColumnRef>(defined);
    return column != nullptr ? column->name : Digest({defined.ToString()});
  }

  template <typename Item>
  std::string Of(const std::vector<Item>& items) const {
    Names parts;
    for (const Item& item : items) parts.push_back(Of(item));
    return Digest(parts);
  }

  std::string Origin() const { return fmt::format("{} {}", step, conditions); }

  int step = 0;
  std::set<std::string> conditions = {};
  Names names = {};
  /// For each name, a column whose own name says what it holds.
  std::vector<Expression> definitions = {};
};

std::string TypesOf(const Schema& schema) {
  Names types;
  for (const Field& field : schema) types.push_back(field.type.ToString());
  return Digest(types);
}

Names Describe(const LookupStep& lookup, const Rows& input, const Rows& output) {
  Names parts{"lookup",
              lookup.source->Identity(),
              Join(lookup.view.request.key),
              input.Of(lookup.probes),
              lookup.condition ? output.Of(*lookup.condition) : "",
              fmt::format("{} {}", static_cast<int>(lookup.type), lookup.remembers)};
  for (const Expression& one : lookup.view.request.filters) parts.push_back(one.ToString());
  for (const Expression& one : lookup.view.columns) parts.push_back(one.ToString());
  return parts;
}

Names Describe(const JoinStep& join, const Rows& left, const Rows& right) {
  Names parts{"join", fmt::to_string(static_cast<int>(join.type)), left.Of(join.left_columns),
              right.Of(join.right_columns)};
  for (const JoinStep::Key& key : join.keys)
    parts.push_back(left.Of(key.left) + right.Of(key.right));
  Rows pair{.names = join.left_columns};
  for (const std::string& name : pair.names) pair.definitions.push_back(Col("l" + left.Of(name)));
  for (const std::string& name : join.right_columns) {
    pair.names.push_back(name);
    pair.definitions.push_back(Col("r" + right.Of(name)));
  }
  if (join.condition) parts.push_back(pair.Of(*join.condition));
  return parts;
}

Names Describe(const DeduplicateStep& step, const Rows& input) {
  Names parts{"deduplicate", input.Of(step.key), fmt::to_string(step.prefers_later)};
  for (const SortKey& key : step.order) {
    parts.push_back(fmt::format("{} {} {}", input.Of(key.value), key.descending,
                                key.nulls_first.value_or(!key.descending)));
  }
  return parts;
}

/// What a step does, apart from which rows and columns it is given.
Names Describe(const PlanNode& node, const Rows& left, const Rows& right, const Rows& output) {
  return std::visit(
      Overloaded{
          [](const ReadStep& read) -> Names {
            return {"read", read.source->Identity(), Digest(NamesOf(read.request.columns))};
          },
          [](const LimitStep& step) -> Names { return {"limit", fmt::to_string(step.count)}; },
          [](FirstChangesStep step) -> Names { return {"first", fmt::to_string(step.count)}; },
          [&](const LookupStep& step) { return Describe(step, left, output); },
          [&](const FunctionStep& step) -> Names {
            return {"call", step.name, left.Of(step.arguments), fmt::to_string(step.remembers)};
          },
          [&](const AggregateStep& step) -> Names {
            return {"aggregate", left.Of(step.keys), left.Of(step.aggregates)};
          },
          [&](const JoinStep& step) { return Describe(step, left, right); },
          [](UnionStep) -> Names { return {"union"}; },
          [&](const DeduplicateStep& step) { return Describe(step, left); },
          [](NormalizeStep step) -> Names {
            return {"normalize", fmt::to_string(step.drops_strays)};
          },
          [](DropStraysStep) -> Names { return {"drop strays"}; },
          [&](const RekeyStep& step) -> Names { return {"rekey", left.Of(step.key)}; },
          [](const FilterStep&) { return Names(); },
          [](const ProjectStep&) { return Names(); },
      },
      node.step);
}

class Walk {
 public:
  explicit Walk(Program& program) : program_(program) {}

  const Names& lines() const { return lines_; }

  void AddConsumer(const Plan& plan, const std::string& identity) {
    const Rows& rows = RowsOf(plan);
    std::set<std::string> columns;
    for (const Field& field : plan->output.schema) {
      columns.insert(Digest({field.name, field.type.ToString(), rows.Of(field.name)}));
    }
    lines_.push_back(Digest({identity, rows.Origin(), fmt::format("{}", columns)}));
    program_.steps.push_back("Write " + identity);
  }

 private:
  const Rows& RowsOf(const Plan& plan) {
    if (!plan || known_.contains(plan.get())) return known_[plan.get()];
    const Rows& left = RowsOf(plan->input);
    const Rows& right = RowsOf(plan->right);
    const auto* const read = std::get_if<ReadStep>(&plan->step);
    program_.steps.push_back(read != nullptr ? read->source->Identity() : Headline(*plan));
    Rows rows = left;
    rows.names = NamesOf(plan->output.schema);
    if (const auto* filter = std::get_if<FilterStep>(&plan->step)) {
      for (const Expression& one : Conjuncts(filter->predicate))
        rows.conditions.insert(left.Of(one));
    } else if (const auto* project = std::get_if<ProjectStep>(&plan->step)) {
      rows.definitions.clear();
      for (const Expression& one : project->columns) rows.definitions.push_back(Col(left.Of(one)));
    } else {
      rows = AddStep(*plan, left, right);
    }
    return known_[plan.get()] = std::move(rows);
  }

  Rows AddStep(const PlanNode& node, const Rows& left, const Rows& right) {
    const StreamProperties& output = node.output;
    Rows rows{.step = static_cast<int>(program_.step_numbers.size()) + 1,
              .names = NamesOf(output.schema)};
    program_.step_numbers[&node] = rows.step;
    for (size_t i = 0; i < rows.names.size(); ++i) {
      rows.definitions.push_back(Col(fmt::format("s{}c{}", rows.step, i)));
    }
    // An aggregate and a join name the columns that they use; the other steps keep all.
    const bool keeps_all = !std::holds_alternative<AggregateStep>(node.step) &&
                           !std::holds_alternative<JoinStep>(node.step);
    lines_.push_back(Digest({
        Digest(Describe(node, left, right, rows)),
        left.Origin(),
        right.Origin(),
        keeps_all ? left.Of(left.names) + right.Of(right.names) : "",
        TypesOf(output.schema),
        rows.Of(output.key),
        fmt::format("{} {}", static_cast<int>(output.change_mode), output.bounded),
    }));
    return rows;
  }

  Program& program_;
  std::map<const PlanNode*, Rows> known_;
  Names lines_;
};

/// Its offsets in two winters and summers, so that one zone's several names are the same.
std::string DescribeZone(const TimeZone& zone) {
  constexpr int64_t kMicrosInHalfYear = 15'778'800'000'000;
  std::vector<int64_t> minutes;
  for (const int half_years : {40, 41, 100, 101}) {
    const Instant instant{half_years * kMicrosInHalfYear};
    minutes.push_back((zone.ToWallClock(instant).value().micros - instant.micros) / 60'000'000);
  }
  return fmt::format("table.local-time-zone {} minutes from UTC", minutes.back()) +
         (std::ranges::count(minutes, minutes.back()) == 4 ? "" : fmt::format(" {}", minutes));
}

}  // namespace

Program Program::Of(std::span<const Plan> plans, const Names& consumers, const JobConfig& config) {
  Program program{.steps = {DescribeZone(config.time_zone),
                            config.state_ttl ? "table.exec.state.ttl" : "state that never expires"},
                  .output_numbers = std::vector<size_t>(plans.size())};
  const std::string settings = Digest(program.steps);
  std::vector<size_t> order(plans.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t plan) { return consumers[plan]; });
  Walk walk(program);
  for (size_t number = 0; number < order.size(); ++number) {
    program.output_numbers[order[number]] = number;
    walk.AddConsumer(plans[order[number]], consumers[order[number]]);
  }
  program.fingerprint = Digest({settings, Digest(walk.lines())});
  return program;
}

}  // namespace tailrace
