#include "runtime/seats.h"

#include <fmt/format.h>

#include <utility>

#include "core/fail.h"

namespace tailrace {
namespace {

/// A note cannot be empty, and a source's bytes may be.
constexpr char kMark = '=';
constexpr const char* kBothSides = "LR";

}  // namespace

SourceSeat::SourceSeat(Checkpointer& checkpointer, std::span<const PlanNode* const> reads)
    : checkpointer_(checkpointer),
      seat_(checkpointer.AddSeat()),
      number_(checkpointer.NumberOf(*reads.front())),
      has_ended_(!checkpointer.store().Note(NameOf("ended")).empty()),
      enumerator_(checkpointer.store().Note(NameOf("enumerator"))) {
  const CheckpointStore& store = checkpointer.store();
  for (const PlanNode* const read : reads)
    reads_ += fmt::format("{} ", checkpointer.NumberOf(*read));
  if (checkpointer.resumes() && store.Note(NameOf("reads")) != reads_) {
    Fail(ErrorKind::kContinuity,
         "Tables that were read through one slot now differ in their login or their start, or the "
         "other way round. Change the options of all of them alike.");
  }
  for (std::string split; !(split = store.Note(NameOfSplit(saved_splits_))).empty();
       ++saved_splits_) {
    splits_.push_back(split.substr(1));
  }
}

Claim SourceSeat::claim() const { return checkpointer_.folder().ClaimFor(fmt::to_string(number_)); }

std::unique_ptr<SplitEnumerator> SourceSeat::OpenEnumerator(const Source& source,
                                                            const ReadRequest& request,
                                                            const JobContext& context) {
  if (!checkpointer_.resumes()) return source.CreateEnumerator(request, context);
  auto enumerator = source.RestoreEnumerator(request, context, enumerator_.substr(1));
  for (const Split& split : std::exchange(splits_, {})) enumerator->OnSplitReturned(split);
  return enumerator;
}

void SourceSeat::Pass(const std::string& enumerator, const std::vector<Split>& splits) {
  seat_.Pass(NotesOf(enumerator, splits));
}

void SourceSeat::End() {
  Notes notes = NotesOf({}, {});
  notes[NameOf("ended")] = "yes";
  seat_.End(std::move(notes));
}

std::string SourceSeat::NameOf(std::string_view note) const {
  return fmt::format("source/{}/{}", number_, note);
}

std::string SourceSeat::NameOfSplit(size_t position) const {
  return NameOf(fmt::format("split/{}", position));
}

Notes SourceSeat::NotesOf(const std::string& enumerator, const std::vector<Split>& splits) {
  Notes notes{{NameOf("reads"), reads_}, {NameOf("enumerator"), kMark + enumerator}};
  for (size_t i = 0; i < std::max(splits.size(), saved_splits_); ++i) {
    notes[NameOfSplit(i)] = i < splits.size() ? kMark + splits[i] : "";
  }
  saved_splits_ = splits.size();
  return notes;
}

StageSeat::StageSeat(Checkpointer& checkpointer, const PlanNode& first, Chain& chain)
    : checkpointer_(checkpointer),
      seat_(checkpointer.AddSeat()),
      chain_(chain),
      note_name_(fmt::format("stage/{}/ended", checkpointer.NumberOf(first))),
      ended_(checkpointer.store().Note(note_name_)) {
  if (ended_ == kBothSides) return;
  constexpr int kPartsOfAStep = 1 << 16;
  chain.ForEachState([&](const PlanNode& step, int part, KeyedState& state) {
    states_[(checkpointer.NumberOf(step) * kPartsOfAStep) + part] = &state;
  });
}

void StageSeat::Start() {
  if (!checkpointer_.resumes()) {
    chain_.Start();
  } else if (ended_ == kBothSides) {
    chain_.Skip();
  } else {
    chain_.Resume();
    // Before any rows, which a join treats differently once its other input has ended.
    if (!ended_.empty()) chain_.End(ended_ == "L" ? Side::kLeft : Side::kRight);
  }
}

void StageSeat::Pass() {
  for (const auto& [id, state] : states_) checkpointer_.store().Save(id, *state);
  std::string ended = chain_.has_ended(Side::kLeft) ? "L" : "";
  if (chain_.has_ended(Side::kRight)) ended += 'R';
  seat_.Pass({{note_name_, ended}});
}

void StageSeat::End() { seat_.End({{note_name_, kBothSides}}); }

}  // namespace tailrace
