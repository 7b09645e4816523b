#include "runtime/job.h"

#include <algorithm>
#include <utility>

#include "core/dead_letters.h"
#include "runtime/monitor.h"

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

JobContext OpenJobContext(JobConfig config, std::stop_token stop) {
  JobContext job{std::move(config), std::move(stop), /*may_rewind=*/false};
  // Prometheus sees a first rise only in a figure that was there before.
  (*job.metrics)["retries"] = 0;
  if (const auto& path = job.config.tolerances.dead_letter_path) {
    job.dead_letters = std::make_shared<DeadLetters>(*path, job.config.name);
    (*job.metrics)["dead_letters"] = 0;
  }
  return job;
}

struct Job::Feed {
  Feed(std::vector<const PlanNode*> tables, Job& job)
      : reads(std::move(tables)),
        source(SourceOf(reads)),
        seat(job.checkpointer_ != nullptr ? std::make_unique<SourceSeat>(*job.checkpointer_, reads)
                                          : nullptr),
        stop(job.context_.stop),
        context(AsSeenBy(job.wiring_.NameOf(*reads.front()), job.context_.StoppedBy(stop.token()))),
        driver(stop.token(), RequestsOf(reads), job.barriers_, seat.get()) {
    context.may_rewind = seat != nullptr;
    if (seat) context.claim = seat->claim();
  }

  const std::vector<const PlanNode*> reads;
  const std::shared_ptr<const Source> source;
  const std::unique_ptr<SourceSeat> seat;
  /// Requested also when nothing needs its rows any more.
  ChildStop stop;
  JobContext context;
  SourceDriver driver;
};

Job::Job(std::vector<Plan> plans, const JobContext& context, Checkpointer* checkpointer)
    : plans_(std::move(plans)),
      checkpointer_(checkpointer),
      cancel_(context.stop),
      context_(context.StoppedBy(failure_.stop())),
      wiring_(plans_, /*aligns=*/checkpointer != nullptr),
      barriers_(checkpointer != nullptr ? 1 : plans_.size()),
      thread_([this] {
        Guard([this] { Run(); });
        for (Channel* const output : wiring_.outputs()) output->Close({.is_whole = false});
        start_.Settle(failure_.get());
      }) {}

void Job::Run() {
  // Before the sources open, as loading a dimension table may take long.
  std::vector<std::unique_ptr<Chain>> chains;
  std::deque<StageSeat> seats;
  std::map<StateId, KeyedState*> states;
  for (const Wiring::Stage& stage : wiring_.stages()) {
    chains.push_back(std::make_unique<Chain>(*stage.node, wiring_, context_, cancel_.token()));
    if (checkpointer_ == nullptr) continue;
    const auto& own = seats.emplace_back(*checkpointer_, *stage.node, *chains.back()).states();
    states.insert(own.begin(), own.end());
  }
  if (checkpointer_ != nullptr) checkpointer_->store().Restore(states, context_.stop);
  GroupReads();
  std::vector<std::jthread> threads;
  // Guarded here, so that a failure stops the threads before they are joined.
  const bool has_threads = Guard([&] {
    for (size_t i = 0; i < chains.size(); ++i) {
      threads.emplace_back([this, &stage = wiring_.stages()[i],
                            seat = seats.empty() ? nullptr : &seats[i],
                            chain = std::move(chains[i])]() mutable {
        Guard([&] { RunStage(stage, *chain, seat); });
        stage.input->Abandon();
        wiring_.CloseAfter(*stage.node, {.is_whole = false});
        chain.reset();
      });
    }
    for (const auto& feed : feeds_) threads.emplace_back([this, &feed] { RunFeed(*feed); });
  });
  if (!has_threads) cancel_.Request();
}

void Job::GroupReads() {
  std::vector<std::vector<const PlanNode*>> groups;
  std::vector<const PlanNode*> all_reads = wiring_.reads();
  if (checkpointer_ != nullptr) {
    std::ranges::sort(all_reads, {},
                      [&](const auto* read) { return checkpointer_->NumberOf(*read); });
  }
  for (const PlanNode* const read : all_reads) {
    const auto group = std::ranges::find_if(groups, [&](const auto& reads) {
      return StepOf(reads.front()).source->ReadsTogetherWith(*StepOf(read).source, context_);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(read);
  }
  for (auto& reads : groups) {
    feeds_.push_back(std::make_shared<Feed>(std::move(reads), *this));
  }
  has_sources_ = true;
}

void Job::RunFeed(Feed& feed) {
  if (feed.seat && feed.seat->has_ended()) {
    OnFeedStarted();
  } else {
    Guard([&] { ReadSplits(feed); }, feed.context.stop);
  }
  // Last, so that the end of the rows means that the server is tidy.
  const EndOfRows end{.is_whole = !feed.context.stop.stop_requested()};
  if (feed.seat && end.is_whole) feed.seat->End();
  for (const PlanNode* const read : feed.reads) wiring_.CloseAfter(*read, end);
}

void Job::ReadSplits(Feed& feed) {
  const auto guard = [&](const std::function<void()>& work) { Guard(work, feed.context.stop); };
  const ReadRequest& request = StepOf(feed.reads.front()).request;
  const auto enumerator = feed.seat ? feed.seat->OpenEnumerator(*feed.source, request, feed.context)
                                    : feed.source->CreateEnumerator(request, feed.context);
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
}

void Job::RunStage(const Wiring::Stage& stage, Chain& chain, StageSeat* seat) {
  Periodic tick(std::chrono::milliseconds(100));
  seat != nullptr ? seat->Start() : chain.Start();
  while (!chain.finished() && !cancel_.token().stop_requested()) {
    if (tick.Due()) chain.ExpireState();
    const auto element = stage.input->Pop(ResultStream::kAnySize, tick.next());
    if (!element) continue;
    if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      chain.Push(stage.input->side(), *batch);
    } else if (const auto* barrier = std::get_if<Barrier>(&*element)) {
      if (seat != nullptr) seat->Pass();
      chain.Push(*barrier);
    } else if (std::get<EndOfRows>(*element).is_whole) {
      chain.End(stage.input->side());
    } else {
      return;
    }
  }
  // A chain also finishes when what follows it has failed.
  if (seat != nullptr && chain.finished() && !context_.stop.stop_requested()) seat->End();
}

bool Job::Guard(const std::function<void()>& work, const std::stop_token& expected) {
  if (failure_.Guard(work, expected)) return true;
  // With rows that nobody reads yet, a job that has failed does not end.
  if (const std::exception_ptr failure = failure_.get()) start_.Settle(failure);
  return false;
}

void Job::OnFeedStarted() {
  if (++started_feeds_ < feeds_.size()) return;
  barriers_.Open([this] {
    for (const auto& feed : feeds_) feed->driver.Wake();
  });
  start_.Settle();
}

bool Job::AnySource(bool (SourceDriver::*test)() const) const {
  return has_sources_ &&
         std::ranges::any_of(feeds_, [&](const auto& feed) { return (feed->driver.*test)(); });
}

std::optional<Channel::Element> Job::Pop(size_t output, int64_t max_rows, Deadline deadline) {
  auto element = wiring_.outputs().at(output)->Pop(max_rows, deadline);
  // If the rows are whole, as a limit's may be, what befell those after them does not matter.
  if (const auto* end = element ? std::get_if<EndOfRows>(&*element) : nullptr;
      end != nullptr && !end->is_whole && !is_closed_) {
    failure_.Rethrow();
  }
  return element;
}

void Job::Close() {
  is_closed_ = true;
  cancel_.Request();
  std::call_once(joined_, [this] { thread_.join(); });
}

}  // namespace tailrace
