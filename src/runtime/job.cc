#include "runtime/job.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/fail.h"

namespace tailrace {
namespace {

const ReadStep& StepOf(const PlanNode* read) { return std::get<ReadStep>(read->step); }

std::vector<ReadRequest> RequestsOf(std::span<const PlanNode* const> reads) {
  std::vector<ReadRequest> requests;
  for (const PlanNode* const read : reads) requests.push_back(StepOf(read).request);
  return requests;
}

std::shared_ptr<const Source> SourceOf(std::span<const PlanNode* const> reads) {
  std::vector<TableRead> others;
  for (const PlanNode* const read : reads.subspan(1)) {
    others.push_back({StepOf(read).source, StepOf(read).request});
  }
  const std::shared_ptr<const Source>& first = StepOf(reads.front()).source;
  return others.empty() ? first : first->With(others);
}

}  // namespace

struct Job::Feed {
  Feed(std::vector<const PlanNode*> tables, const JobContext& job, Barriers& barriers)
      : reads(std::move(tables)),
        source(SourceOf(reads)),
        stop(job.stop),
        context(job.StoppedBy(stop.token())),
        driver(stop.token(), RequestsOf(reads), barriers) {}

  const std::vector<const PlanNode*> reads;
  const std::shared_ptr<const Source> source;
  /// Requested also when nothing needs its rows any more.
  ChildStop stop;
  const JobContext context;
  SourceDriver driver;
};

Job::Job(std::vector<Plan> plans, JobConfig config, std::shared_ptr<Metrics> metrics)
    : plans_(std::move(plans)),
      process_(getpid()),
      context_{std::move(config), stop_.token(), /*may_rewind=*/false, std::move(metrics)},
      wiring_(plans_),
      barriers_(plans_.size()),
      thread_([this] {
        Guard([this] { Run(); });
        for (Channel* const output : wiring_.outputs()) output->Close({.is_whole = false});
        const std::scoped_lock lock(mutex_);
        has_ended_ = true;
        started_or_ended_.notify_all();
      }) {}

void Job::Run() {
  // Before the sources open, as loading a dimension table may take long.
  std::vector<std::unique_ptr<Chain>> chains;
  for (const Wiring::Stage& stage : wiring_.stages()) {
    chains.push_back(std::make_unique<Chain>(*stage.node, wiring_, context_, cancel_.get_token()));
  }
  GroupReads();
  std::vector<std::jthread> threads;
  // Guarded here, so that a failure stops the threads before they are joined.
  const bool has_threads = Guard([&] {
    for (size_t i = 0; i < chains.size(); ++i) {
      threads.emplace_back(
          [this, &stage = wiring_.stages()[i], chain = std::move(chains[i])]() mutable {
            Guard([&] { RunStage(stage, *chain); });
            stage.input->Abandon();
            wiring_.CloseAfter(*stage.node, {.is_whole = false});
            chain.reset();
          });
    }
    for (const auto& feed : feeds_) threads.emplace_back([this, &feed] { RunFeed(*feed); });
  });
  if (!has_threads) cancel_.request_stop();
}

void Job::GroupReads() {
  std::vector<std::vector<const PlanNode*>> groups;
  for (const PlanNode* const read : wiring_.reads()) {
    const auto group = std::ranges::find_if(groups, [&](const auto& reads) {
      return StepOf(reads.front()).source->ReadsTogetherWith(*StepOf(read).source, context_);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(read);
  }
  for (auto& reads : groups) {
    feeds_.push_back(std::make_shared<Feed>(std::move(reads), context_, barriers_));
  }
  has_sources_ = true;
}

void Job::RunFeed(Feed& feed) {
  const auto guard = [&](const std::function<void()>& work) { Guard(work, feed.context.stop); };
  const ReadRequest& request = StepOf(feed.reads.front()).request;
  guard([&] {
    const auto enumerator = feed.source->CreateEnumerator(request, feed.context);
    const int count = std::clamp(enumerator->parallelism(), 1, context_.config.parallelism);
    feed.driver.SetReaderCount(count);
    std::vector<std::jthread> threads;
    guard([&] {
      for (int index = 0; index < count; ++index) {
        auto operators = std::make_unique<Chain>(feed.reads, wiring_, feed.context);
        threads.emplace_back([&, index, chain = std::move(operators)] {
          std::unique_ptr<SourceReader> reader;  // Closes only once the others are told to stop.
          guard([&] {
            reader = feed.source->CreateReader(request, feed.context);
            feed.driver.RunReader(index, *reader, *chain);
            if (chain->finished()) feed.stop.Request();
          });
        });
      }
      OnFeedStarted();
      feed.driver.RunEnumerator(*enumerator);
    });
  });
  // Last, so that the end of the rows means that the server is tidy.
  const EndOfRows end{.is_whole = !feed.context.stop.stop_requested()};
  for (const PlanNode* const read : feed.reads) wiring_.CloseAfter(*read, end);
}

void Job::RunStage(const Wiring::Stage& stage, Chain& chain) {
  Periodic tick(std::chrono::milliseconds(100));
  chain.Start();
  while (!chain.finished() && !cancel_.stop_requested()) {
    if (tick.Due()) chain.ExpireState();
    const auto element = stage.input->Pop(ResultStream::kAnySize, tick.next());
    if (!element) continue;
    if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      chain.Push(stage.input->side(), *batch);
    } else if (const auto* barrier = std::get_if<Barrier>(&*element)) {
      chain.Push(*barrier);
    } else if (std::get<EndOfRows>(*element).is_whole) {
      chain.End(stage.input->side());
    } else {
      return;
    }
  }
}

bool Job::Guard(const std::function<void()>& work, const std::stop_token& expected) {
  try {
    work();
    return true;
  } catch (...) {
    // What is thrown after a stop request is its echo.
    const std::scoped_lock lock(mutex_);
    if (!expected.stop_requested() && stop_.Request()) failure_ = std::current_exception();
    started_or_ended_.notify_all();
    return false;
  }
}

void Job::OnFeedStarted() {
  const std::scoped_lock lock(mutex_);
  if (++started_feeds_ < feeds_.size()) return;
  barriers_.Open([this] {
    for (const auto& feed : feeds_) feed->driver.Wake();
  });
  has_started_ = true;
  started_or_ended_.notify_all();
}

bool Job::AnySource(bool (SourceDriver::*test)() const) const {
  return has_sources_ &&
         std::ranges::any_of(feeds_, [&](const auto& feed) { return (feed->driver.*test)(); });
}

bool Job::WaitUntilStarted(Deadline deadline) {
  std::unique_lock lock(mutex_);
  // With rows that nobody reads yet, a job that has failed does not end.
  const auto is_known = [&] { return has_started_ || has_ended_ || failure_; };
  if (!started_or_ended_.wait_until(lock, deadline, is_known)) return false;
  if (!has_started_ && failure_) std::rethrow_exception(failure_);
  return true;
}

std::optional<ChangeBatch> Job::Next(int64_t max_rows, Deadline deadline) {
  if (max_rows < 1) Fail(ErrorKind::kInvalidArgument, "A batch needs room for at least one row.");
  if (!runs_in_this_process()) {
    Fail(ErrorKind::kUnsupported, "A job does not survive fork(); start it in the child process.");
  }
  while (!finished_) {
    auto element = Pop(0, max_rows, deadline);
    if (!element || finished_) break;
    if (auto* batch = std::get_if<ChangeBatch>(&*element)) return std::move(*batch);
    if (const auto* barrier = std::get_if<Barrier>(&*element)) {
      barriers_.OnDelivered(0, barrier->checkpoint);
    } else {
      Close();
    }
  }
  return std::nullopt;
}

std::optional<Channel::Element> Job::Pop(size_t output, int64_t max_rows, Deadline deadline) {
  auto element = wiring_.outputs().at(output)->Pop(max_rows, deadline);
  // If the rows are whole, as a limit's may be, what befell those after them does not matter.
  if (const auto* end = element ? std::get_if<EndOfRows>(&*element) : nullptr;
      end != nullptr && !end->is_whole && !finished_) {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }
  return element;
}

void Job::Close() {
  if (!runs_in_this_process()) return;
  finished_ = true;
  cancel_.request_stop();
  std::call_once(joined_, [this] { thread_.join(); });
}

bool Job::runs_in_this_process() const { return process_ == getpid(); }

}  // namespace tailrace
