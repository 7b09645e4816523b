#include "runtime/job.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/fail.h"

namespace tailrace {
namespace {

constexpr int64_t kChannelBytes = 16 << 20;

/// The nodes after the read, in the order in which rows pass them.
std::vector<const PlanNode*> OperatorsOf(const Plan& plan) {
  std::vector<const PlanNode*> nodes;
  for (const PlanNode* node = plan.get(); node->input; node = node->input.get()) {
    nodes.insert(nodes.begin(), node);
  }
  return nodes;
}

}  // namespace

Job::Job(Plan plan, JobConfig config, std::shared_ptr<Metrics> metrics)
    : plan_(std::move(plan)),
      read_(ReadOf(plan_)),
      process_(getpid()),
      context_{std::move(config), stop_.get_token(), /*may_rewind=*/false, std::move(metrics)},
      driver_(context_.stop, read_.request),
      output_(kChannelBytes, !read_.source->caps_batches()),
      thread_([this] {
        Guard([this] { Run(); });
        LeaveStarting(Phase::kFailedToStart);
        output_.Close();  // Last, so that the end of the rows means that the server is tidy.
      }) {}

void Job::Run() {
  const std::vector<const PlanNode*> nodes = OperatorsOf(plan_);
  const auto first_serial =
      std::ranges::find_if(nodes, [](const PlanNode* node) { return NeedsOwnThread(*node); });
  if (first_serial == nodes.end()) {
    RunReaders(nodes, output_);
    return;
  }
  Channel gathered(kChannelBytes, !read_.source->caps_batches());
  // Before the source opens, as loading a dimension table may take long.
  Chain chain({first_serial, nodes.end()}, output_, context_, /*waits=*/true);
  const std::jthread serial([&] { Guard([&] { RunSerialOperators(gathered, chain); }); });
  Guard([&] { RunReaders({nodes.begin(), first_serial}, gathered); });
  gathered.Close();
}

void Job::RunReaders(std::span<const PlanNode* const> nodes, Channel& output) {
  const auto enumerator = read_.source->CreateEnumerator(read_.request, context_);
  const int count = std::clamp(enumerator->parallelism(), 1, context_.config.parallelism);
  driver_.SetReaderCount(count);
  std::vector<std::jthread> threads;
  // Guarded here, so that a failure stops the threads before they are joined.
  Guard([&] {
    for (int index = 0; index < count; ++index) {
      auto operators = std::make_unique<Chain>(nodes, output, context_, /*waits=*/false);
      threads.emplace_back([this, index, chain = std::move(operators)] {
        std::unique_ptr<SourceReader> reader;  // Closes only once the others are told to stop.
        Guard([&] {
          reader = read_.source->CreateReader(read_.request, context_);
          driver_.RunReader(index, *reader, *chain);
        });
      });
    }
    LeaveStarting(Phase::kRunning);
    driver_.RunEnumerator(*enumerator);
  });
}

void Job::RunSerialOperators(Channel& input, Chain& chain) {
  while (!chain.finished()) {
    const Deadline never = Clock::now() + kForever;
    auto element = input.Pop(ResultStream::kAnySize, never).value_or(EndOfRows{});
    if (std::holds_alternative<EndOfRows>(element)) return;
    if (auto* batch = std::get_if<ChangeBatch>(&element)) {
      chain.Push(std::move(*batch));
    } else {
      chain.Push(std::get<Barrier>(element));
    }
  }
  // The result is whole, so whatever befalls the rows after it does not matter.
  const std::scoped_lock lock(mutex_);
  stop_.request_stop();
  failure_ = nullptr;
}

void Job::Guard(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    // What is thrown after a stop request is its echo.
    const std::scoped_lock lock(mutex_);
    if (stop_.request_stop()) failure_ = std::current_exception();
  }
}

void Job::LeaveStarting(Phase phase) {
  const std::scoped_lock lock(mutex_);
  if (phase_ == Phase::kStarting) phase_ = phase;
  phase_changed_.notify_all();
}

void Job::RethrowFailure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

bool Job::WaitUntilStarted(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!phase_changed_.wait_until(lock, deadline, [&] { return phase_ != Phase::kStarting; })) {
    return false;
  }
  if (phase_ == Phase::kFailedToStart && failure_) std::rethrow_exception(failure_);
  return true;
}

std::optional<ChangeBatch> Job::Next(int64_t max_rows, Deadline deadline) {
  if (max_rows < 1) Fail(ErrorKind::kInvalidArgument, "A batch needs room for at least one row.");
  if (!runs_in_this_process()) {
    Fail(ErrorKind::kUnsupported, "A job does not survive fork(); start it in the child process.");
  }
  while (auto element = Pop(max_rows, deadline)) {
    if (auto* batch = std::get_if<ChangeBatch>(&*element)) return std::move(*batch);
    if (std::holds_alternative<EndOfRows>(*element)) break;
    CompleteCheckpoint(std::get<Barrier>(*element));
  }
  return std::nullopt;
}

std::optional<Channel::Element> Job::Pop(int64_t max_rows, Deadline deadline) {
  auto element = finished_ ? std::nullopt : output_.Pop(max_rows, deadline);
  if (finished_) return EndOfRows{};
  if (element && std::holds_alternative<EndOfRows>(*element)) {
    RethrowFailure();
    finished_ = true;
  }
  return element;
}

void Job::Close() {
  if (!runs_in_this_process()) return;
  finished_ = true;
  stop_.request_stop();
  std::call_once(joined_, [this] { thread_.join(); });
}

bool Job::runs_in_this_process() const { return process_ == getpid(); }

}  // namespace tailrace
