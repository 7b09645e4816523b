#include "runtime/durable_job.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/disk.h"
#include "core/fail.h"
#include "core/log.h"
#include "plan/graph.h"
#include "plan/row_keys.h"

namespace tailrace {
namespace {

bool HasLimit(std::span<const Plan> plans) {
  const bool has_limit = std::ranges::any_of(NodesOf(plans), [](const PlanNode* node) {
    return std::holds_alternative<LimitStep>(node->step) ||
           std::holds_alternative<FirstChangesStep>(node->step);
  });
  if (has_limit &&
      !std::ranges::all_of(plans, [](const Plan& one) { return one->output.bounded; })) {
    Fail(ErrorKind::kUnsupported,
         "An endless job with checkpoints cannot have a limit, which may pick other rows in each "
         "run. Use a filter, or write the limited frame in a job of its own.");
  }
  return has_limit;
}

/// For the failures that every further run would meet too.
std::exception_ptr WithWayForward(const Error& error, const std::string& folder) {
  return std::make_exception_ptr(Error(
      error.kind(),
      fmt::format("{} To start afresh, call tailrace.retire(\"{}\"), empty the tables that the job "
                  "writes, and run it again.",
                  error.what(), Printable(folder))));
}

}  // namespace

DurableJob::DurableJob(std::vector<Plan> plans, std::vector<Consumer> consumers,
                       const JobContext& context, std::stop_token finish)
    : plans_(std::move(plans)),
      consumers_(std::move(consumers)),
      cancel_(context.stop),
      context_(context.StoppedBy(cancel_.token())),
      finish_(std::move(finish)),
      has_limit_(HasLimit(plans_)),
      thread_([this] {
        try {
          Run();
        } catch (const Error& error) {
          const bool is_lasting =
              error.kind() == ErrorKind::kContinuity ||
              (error.kind() == ErrorKind::kSchema && store_ && store_->number() > 0);
          End(false, is_lasting ? WithWayForward(error, context_.config.checkpoints.value().folder)
                                : std::current_exception());
        } catch (...) {
          End(false, std::current_exception());
        }
      }) {}

void DurableJob::Run() {
  Names identities;
  for (const Consumer& consumer : consumers_) identities.push_back(consumer.identity);
  const std::string& path = context_.config.checkpoints.value().folder;
  program_ = Program::Of(plans_, identities, context_.config);
  // State that was saved without the rows' keys cannot be given them.
  if (!HasCheckpointsOf(path, program_)) {
    plans_ = WithRowKeys(plans_, context_);
    program_ = Program::Of(plans_, identities, context_.config);
  }
  const JobFolder& folder = folder_.emplace(path, program_);
  if (folder.was_finished()) {
    LogWarning(
        fmt::format("The job in {} has already finished, so nothing is written. To run it "
                    "anew, retire it or give it another folder.",
                    Printable(folder.path())));
    start_.Settle();
    return;
  }
  store_.emplace(folder.path(), plans_.size());
  bool is_whole = false;
  RideOutLostServers(
      context_, finish_, [this] { return start_.is_settled(); }, [&] { is_whole = RunOnce(); });
  End(is_whole, nullptr);
}

void DurableJob::CheckMovedConsumers() {
  const auto words = [](const std::string& text) -> std::set<std::string> {
    return absl::StrSplit(text, ' ', absl::SkipEmpty());
  };
  for (size_t plan = 0; plan < plans_.size(); ++plan) {
    const bool has_moved = !std::ranges::includes(words(consumers_[plan].storage),
                                                  words(store_.value().Note(StorageNote(plan))));
    // Rows that were never delivered come again anyway.
    if (has_moved && output(plan).Rewind().rows > 0) consumers_[plan].check_moved();
  }
}

std::string DurableJob::StorageNote(size_t plan) const {
  return fmt::format("output/{}/storage", program_.output_numbers[plan]);
}

bool DurableJob::RunOnce() {
  CheckpointStore& store = store_.value();
  store.Rewind();
  if (store.number() > 0) {
    LogInfo(fmt::format("Going on from checkpoint {} in {}.", store.number(),
                        Printable(folder_.value().path())));
  }
  if (!start_.is_settled()) CheckMovedConsumers();
  if (Checkpointer::HasEnded(store)) return true;

  FirstFailure run(context_.stop);
  const JobContext context = context_.StoppedBy(run.stop());
  Checkpointer checkpointer(folder_.value(), store, program_, context);
  bool has_ended = false;
  {
    Job job(plans_, context, has_limit_ ? nullptr : &checkpointer);
    // Where no checkpoint can follow, there is nothing to wait for.
    std::optional<std::stop_callback<std::function<void()>>> stop_early;
    stop_early.emplace(finish_, [&] { run.Stop(); });
    std::vector<std::jthread> outputs;
    run.Guard([&] {
      job.WaitUntilStarted(Clock::now() + kForever);
      for (size_t plan = 0; plan < plans_.size(); ++plan) {
        outputs.emplace_back([&, plan, &seat = checkpointer.AddSeat()] {
          run.Guard([&] { StoreOutput(job, plan, checkpointer, seat, context.stop); });
        });
      }
      if (has_limit_) {
        start_.Settle();
        checkpointer.StoreEnd();
        has_ended = true;
      } else {
        stop_early.reset();
        has_ended = checkpointer.Run(job.barriers(), finish_, [this] { start_.Settle(); });
      }
    });
    run.Stop();
  }
  run.Rethrow();
  return has_ended;
}

void DurableJob::StoreOutput(Job& job, size_t plan, Checkpointer& checkpointer,
                             Checkpointer::Seat& seat, const std::stop_token& stop) {
  // More than this should not wait for the interval.
  constexpr int64_t kPileBytes = 8 << 20;
  OutputLog& log = output(plan);
  const auto notes = [&] {
    return Notes{
        {CheckpointStore::RowsNote(program_.output_numbers[plan]), fmt::to_string(log.rows())},
        {StorageNote(plan), consumers_[plan].storage}};
  };
  int64_t piled_bytes = 0;
  while (true) {
    const Channel::Element element =
        job.Pop(plan, ResultStream::kAnySize, Clock::now() + kForever).value();
    if (const auto* batch = std::get_if<ChangeBatch>(&element)) {
      log.Append(*batch, stop);
      piled_bytes += batch->ByteSize();
      if (consumers_[plan].is_prompt || piled_bytes > kPileBytes) checkpointer.Request();
    } else if (const auto* barrier = std::get_if<Barrier>(&element)) {
      piled_bytes = 0;
      has_limit_ ? job.barriers().OnDelivered(plan, barrier->checkpoint) : seat.Pass(notes());
    } else {
      if (has_limit_) job.barriers().Retire(plan);
      if (std::get<EndOfRows>(element).is_whole) seat.End(notes());
      return;
    }
  }
}

void DurableJob::End(bool is_whole, std::exception_ptr failure) {
  if (context_.stop.stop_requested()) failure = nullptr;
  for (size_t plan = 0; store_ && plan < plans_.size(); ++plan) output(plan).End(is_whole, failure);
  start_.Settle(failure);
}

Claim DurableJob::ClaimOfConsumer(size_t plan) {
  return folder_.value().ClaimFor(fmt::format("out{}", program_.output_numbers.at(plan)));
}

void DurableJob::MarkFinished() {
  Close();
  folder_.value().Finish();
}

void DurableJob::Close() {
  cancel_.Request();
  std::call_once(joined_, [this] { thread_.join(); });
}

void RideOutLostServers(const JobContext& context, const std::stop_token& give_up,
                        const std::function<bool()>& may_repeat,
                        const std::function<void()>& work) {
  constexpr Duration kShortestWait = std::chrono::milliseconds(100);
  constexpr Duration kLongestWait = std::chrono::seconds(10);
  ChildStop waiting(context.stop);
  const std::stop_callback stop_waiting(give_up, [&] { waiting.Request(); });
  for (Duration wait = kShortestWait;; wait = std::min(2 * wait, kLongestWait)) {
    const Deadline began = Clock::now();
    try {
      work();
      return;
    } catch (const Error& error) {
      const bool may_pass =
          error.kind() == ErrorKind::kConnectionFailed || error.kind() == ErrorKind::kTimedOut;
      if (!may_pass || !context.config.checkpoints.value().restarts || !may_repeat()) throw;
      if (Clock::now() - began > kLongestWait) wait = kShortestWait;
      LogWarning(fmt::format("{} Going back to the last checkpoint in {:.1f} s.", error.what(),
                             InSeconds(wait)));
      ++(*context.metrics)["restarts"];
    }
    try {
      Sleep(wait, waiting.token());
    } catch (const Error&) {
      return;
    }
  }
}

}  // namespace tailrace
