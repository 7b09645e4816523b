#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/batch_data.h"
#include "hosted/hosted.h"
#include "operator/operator.h"

namespace tailrace::hosting {
namespace {

constexpr std::chrono::milliseconds kTick(100);

/// The steps that follow a read.
class Steps {
 public:
  Steps(const Plan& plan, const JobContext& context) : state_("", /*expires=*/false, context) {
    for (const PlanNode* node = plan.get(); node->input; node = node->input.get())
      operators_.push_front(MakeOperator({*node, context, state_}));
  }

  bool finished() const { return std::ranges::any_of(operators_, &Operator::finished); }

  void Process(const ChangeBatch& batch, const Emit& emit, size_t step = 0) {
    if (batch.num_rows() == 0) return;
    if (step == operators_.size()) {
      emit(batch);
      return;
    }
    operators_[step]->Process(batch,
                              [&](const ChangeBatch& next) { Process(next, emit, step + 1); });
  }

 private:
  OperatorState state_;
  std::deque<OperatorPtr> operators_;
};

class SplitReader final : public TaskWith<Reader> {
 public:
  SplitReader(Plan plan, JobContext job)
      : TaskWith(std::move(job)), plan_(std::move(plan)), steps_(plan_, context()) {}

  SplitReader(const SplitReader&) = delete;
  SplitReader& operator=(const SplitReader&) = delete;
  ~SplitReader() override { stop_.Request(); }

  // A source's reader may be unable to save a split that it has, even before its first row.
  void Assign(const std::string& assignment) override {
    unstarted_.push_back(Assignment::Parse(assignment));
  }

  void OnIdle() override {
    const std::scoped_lock lock(mutex_);
    if (reader_) reader_->OnIdle();
  }

  Polled Poll(std::chrono::milliseconds timeout) override {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    for (const Assignment& assignment : std::exchange(unstarted_, {})) Start(assignment);
    if (!reader_) return {};

    tailrace::Polled polled = reader_->Poll(Clock::now() + timeout);
    last_polled_ = Clock::now();
    Polled result{.finished = std::move(polled.finished),
                  .can_save = !is_saved_ || reader_->can_save()};
    for (const ChangeBatch& batch : polled.batches) {
      rows_read_ += batch.num_rows();
      steps_.Process(batch,
                     [&](ChangeBatch rows) { result.batches.push_back(Publish(std::move(rows))); });
    }
    result.has_ended = steps_.finished();
    return result;
  }

  std::vector<std::string> Save(int64_t checkpoint) override {
    const std::scoped_lock lock(mutex_);
    std::vector<Split> splits;
    if (is_saved_) splits = reader_->SaveSplits(checkpoint);
    for (const Assignment& assignment : unstarted_) splits.push_back(assignment.split);
    return splits;
  }

  void OnCheckpointComplete(int64_t checkpoint) override {
    const std::scoped_lock lock(mutex_);
    if (reader_) reader_->OnCheckpointComplete(checkpoint);
  }

 private:
  void Start(const Assignment& assignment) {
    if (!reader_) {
      const ReadStep& read = ReadOf(plan_);
      const JobContext source = Claiming(assignment.claim, context().StoppedBy(stop_.token()));
      reader_ = read.source->CreateReader(read.request, source);
      is_saved_ = source.may_rewind;
      keeper_ = std::jthread([this] { KeepAlive(); });
    }
    reader_->AddSplit(assignment.split);
  }

  /// The host's thread may be held up for long by the steps after it.
  void KeepAlive() {
    try {
      while (true) {
        Sleep(kTick, stop_.token());
        const std::scoped_lock lock(mutex_);
        if (Clock::now() > last_polled_ + kTick) reader_->KeepAlive();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  const Plan plan_;
  Steps steps_;
  Counter& rows_read_ = (*context().metrics)["source.rows_read"];
  std::vector<Assignment> unstarted_;
  bool is_saved_ = false;
  ChildStop stop_{context().stop};

  std::mutex mutex_;  // Guards the next three.
  std::unique_ptr<SourceReader> reader_;
  Deadline last_polled_;
  std::exception_ptr failure_;
  std::jthread keeper_;
};

}  // namespace

std::unique_ptr<Reader> MakeReader(Plan plan, JobContext context) {
  return std::make_unique<SplitReader>(std::move(plan), std::move(context));
}

}  // namespace tailrace::hosting
