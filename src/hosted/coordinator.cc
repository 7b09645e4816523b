#include <algorithm>
#include <utility>

#include "connector/split_assigner.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "core/overloaded.h"
#include "core/seal.h"
#include "hosted/hosted.h"
#include "plan/graph.h"

namespace tailrace::hosting {
namespace {

constexpr uint8_t kFormatVersion = 1;

/// A batch job may have no room for all readers at once, so it starts with those that have come.
constexpr std::chrono::seconds kPatience(3);

enum class Stage : uint8_t { kNotBegun, kUnderWay, kEnded };

struct Saved {
  static Saved Parse(const std::string& bytes) {
    ByteReader reader(Unseal(kFormatVersion, bytes));
    return {std::string(reader.ReadSized()), std::string(reader.ReadSized()),
            Stage{reader.Read<uint8_t>()}, std::string(reader.rest())};
  }

  std::string Serialize() const {
    std::string bytes;
    AppendSized(bytes, claim);
    AppendSized(bytes, identity);
    return Seal(kFormatVersion, bytes + static_cast<char>(stage) + enumerator);
  }

  std::string claim;
  std::string identity;
  Stage stage = Stage::kUnderWay;
  std::string enumerator = {};
};

bool EndsEarly(const Plan& plan) {
  return std::ranges::any_of(NodesOf({&plan, 1}), [](const PlanNode* node) {
    return std::holds_alternative<FirstChangesStep>(node->step);
  });
}

class SourceCoordinator final : public TaskWith<Coordinator> {
 public:
  SourceCoordinator(Plan plan, JobContext job, int readers, std::string name,
                    const std::optional<std::string>& saved)
      : TaskWith(std::move(job)),
        plan_(std::move(plan)),
        read_(ReadOf(plan_)),
        is_endless_(!read_.source->properties().bounded),
        ends_early_(EndsEarly(plan_)),
        expected_readers_(readers),
        claim_(context().may_rewind && !ends_early_ ? std::move(name) : "") {
    if (saved) Restore(Saved::Parse(*saved));
    is_starting_ = has_ended_ ? 0 : 1;
  }

  void Join(int reader, std::vector<std::string> unfinished,
            std::vector<std::string> finished) override {
    spare_.push_back(reader);
    last_joined_ = Clock::now();
    std::ranges::move(unfinished, std::back_inserter(unfinished_));
    std::ranges::move(finished, std::back_inserter(finished_));
  }

  void OnFinished(int reader, const std::string& split) override {
    if (has_ended_) return;
    const auto place = std::ranges::find(working_, reader) - working_.begin();
    assigner_.value().OnFinished(*enumerator_, static_cast<int>(place), split);
  }

  void OnEnded() override {
    has_ended_ = true;
    enumerator_.reset();
  }

  void Advance(const Dispatch& dispatch) override {
    if (!has_ended_ && !enumerator_) {
      if (!HasItsReaders()) return;
      Open();
    }
    // A stream keeps its spare readers, so that all of a job stays running.
    const bool is_waited_for = is_endless_ && !ends_early_;
    for (const int reader : std::exchange(spare_, {}))
      dispatch(reader, is_waited_for ? Order::kIdle : Order::kFinish, "");
    if (has_ended_) return;

    if (claim_.empty() && enumerator_->awaits_checkpoint()) {
      // With one reader, rows stay in order with no barrier between them.
      enumerator_->SaveState(++own_checkpoint_);
      enumerator_->OnCheckpointComplete(own_checkpoint_);
    }
    if (tick_.Due()) enumerator_->KeepAlive();
    assigner_.value().Assign(*enumerator_, [&](int place, SplitAssigner::Order order) {
      const int reader = working_[place];
      std::visit(Overloaded{
                     [&](Split& split) {
                       dispatch(reader, Order::kRead,
                                Assignment{claim_, std::move(split)}.Serialize());
                     },
                     [&](SplitAssigner::Idle) { dispatch(reader, Order::kIdle, ""); },
                     [&](SplitAssigner::Finish) { dispatch(reader, Order::kFinish, ""); },
                 },
                 order);
    });
  }

  std::string Save(int64_t checkpoint) override {
    Saved saved{claim_, Identity()};
    // A host that restores a finished source gives it a new coordinator, which no reader joins.
    if (has_ended_ || (!enumerator_ && !restored_)) {
      saved.stage = has_ended_ ? Stage::kEnded : Stage::kNotBegun;
      return saved.Serialize();
    }
    if (ends_early_) Refuse("is saved only once it has given its last record");
    if (claim_.empty()) Refuse("can be saved only in a job that was started with checkpointing on");
    if (!enumerator_) Refuse("has not started yet");
    if (!enumerator_->can_save()) Refuse("is within a scan that cannot be resumed");
    saved.enumerator = enumerator_->SaveState(checkpoint);
    return saved.Serialize();
  }

  void OnCheckpointComplete(int64_t checkpoint) override {
    if (enumerator_) enumerator_->OnCheckpointComplete(checkpoint);
  }

 private:
  /// With the filters, as the rows that an earlier one has left out would not come.
  std::string Identity() const {
    std::string identity = read_.source->Identity();
    for (const Expression& filter : read_.request.filters) identity += ", " + filter.ToString();
    return identity;
  }

  void Restore(Saved saved) {
    if (const std::string identity = Identity(); saved.identity != identity) {
      Fail(ErrorKind::kContinuity,
           "This source was saved as {}, and is now {}. Undo the change, or start without the "
           "savepoint.",
           saved.identity, identity);
    }
    has_ended_ = saved.stage == Stage::kEnded;
    if (saved.stage != Stage::kUnderWay) return;
    if (claim_.empty()) {
      Fail(ErrorKind::kInvalidArgument,
           "A source that goes on from a savepoint needs checkpoints to tell its server how far it "
           "has got. Set execution.checkpointing.interval.");
    }
    claim_ = std::move(saved.claim);
    restored_ = std::move(saved.enumerator);
  }

  bool HasItsReaders() const {
    if (std::ssize(spare_) == expected_readers_) return true;
    return !context().may_rewind && !spare_.empty() && Clock::now() > last_joined_ + kPatience;
  }

  void Open() {
    std::ranges::sort(spare_);
    const bool has_one_reader = ends_early_ || (is_endless_ && claim_.empty());
    JobContext source = Claiming(claim_, context());
    source.config.parallelism = has_one_reader ? 1 : static_cast<int>(spare_.size());
    enumerator_ = restored_ ? read_.source->RestoreEnumerator(read_.request, source, *restored_)
                            : read_.source->CreateEnumerator(read_.request, source);
    for (const Split& split : std::exchange(unfinished_, {})) enumerator_->OnSplitReturned(split);
    for (const Split& split : std::exchange(finished_, {})) enumerator_->OnSplitFinished(split);

    const int count = std::min(enumerator_->parallelism(), source.config.parallelism);
    working_.assign(spare_.begin(), spare_.begin() + count);
    spare_.erase(spare_.begin(), spare_.begin() + count);
    assigner_.emplace(count);
    is_starting_ = 0;
  }

  [[noreturn]] void Refuse(std::string_view reason) const {
    Fail(ErrorKind::kUnsupported, "'{}' {}.", read_.source->Describe(read_.request).front(),
         reason);
  }

  const Plan plan_;
  const ReadStep& read_;
  const bool is_endless_;
  const bool ends_early_;
  const int expected_readers_;
  /// Empty if the read cannot be resumed.
  std::string claim_;
  bool has_ended_ = false;
  /// Whoever submitted the job waits for this to be 0.
  Counter& is_starting_ = (*context().metrics)["source.is_starting"];

  // What the last run left, until the enumerator is opened.
  std::optional<std::string> restored_;
  std::vector<Split> unfinished_;
  std::vector<Split> finished_;

  /// The host's numbers of the assigner's readers, and of others that have no order yet.
  std::vector<int> working_;
  std::vector<int> spare_;
  Deadline last_joined_;
  std::optional<SplitAssigner> assigner_;
  Periodic tick_{std::chrono::milliseconds(50)};
  CheckpointId own_checkpoint_ = 0;
  std::unique_ptr<SplitEnumerator> enumerator_;
};

}  // namespace

std::unique_ptr<Coordinator> MakeCoordinator(Plan plan, JobContext context, int readers,
                                             std::string name,
                                             const std::optional<std::string>& saved) {
  return std::make_unique<SourceCoordinator>(std::move(plan), std::move(context), readers,
                                             std::move(name), saved);
}

}  // namespace tailrace::hosting
