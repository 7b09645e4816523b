#include "worker.h"

#include <thread>

namespace tailrace::python {
namespace {

// How long a job that has been stopped waits for a call under way, and for the function's close().
constexpr std::chrono::milliseconds kPatienceWithCall(500);
constexpr std::chrono::seconds kPatienceWithClose(5);

}  // namespace

Answer::~Answer() {
  if (array.release != nullptr) array.release(&array);
  if (schema.release != nullptr) schema.release(&schema);
}

template <typename Change>
void Mailbox::Announce(Change change) {
  {
    const std::scoped_lock lock(mutex_);
    change();
  }
  changed_.notify_all();
}

std::unique_ptr<Answer> Mailbox::Ask(const RowBatch& arguments) {
  Announce([&] { question_ = arguments; });
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return answer_ || failure_ || has_left_; };
  if (!changed_.wait(lock, stop_, is_over)) {
    is_stuck_ = !changed_.wait_for(lock, kPatienceWithCall, is_over);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (is_stopped() || !answer_) throw Error(ErrorKind::kCancelled, "The job was stopped.");
  return std::move(answer_);
}

void Mailbox::Dismiss() {
  // Its traceback leads back here, in a cycle that Python cannot see.
  std::exception_ptr failure;
  Announce([&] {
    is_dismissed_ = true;
    failure = std::exchange(failure_, nullptr);
  });
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return has_left_ || is_stuck_; };
  if (!changed_.wait(lock, stop_, is_over)) changed_.wait_for(lock, kPatienceWithClose, is_over);
}

std::optional<RowBatch> Mailbox::Next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return question_ || is_dismissed_; });
  return is_dismissed_ ? std::nullopt : std::exchange(question_, std::nullopt);
}

void Mailbox::Reply(std::unique_ptr<Answer> answer) {
  Announce([&] { answer_ = std::move(answer); });
}

void Mailbox::Fail(const std::exception_ptr& failure) {
  Announce([&] {
    if (!is_dismissed_) failure_ = failure;
  });
}

void Mailbox::Leave() {
  Announce([&] { has_left_ = true; });
}

std::shared_ptr<Mailbox> StartWorker(const std::stop_token& stop,
                                     std::function<void(const std::shared_ptr<Mailbox>&)> serve) {
  auto mailbox = std::make_shared<Mailbox>(stop);
  std::thread([mailbox, serve = std::move(serve)]() mutable {
    if (Py_IsInitialized() != 0) {
      const PyGILState_STATE gil = OrPark(PyGILState_Ensure);
      std::exchange(serve, nullptr)(mailbox);
      OrPark([gil] { PyGILState_Release(gil); });
    }
    mailbox->Leave();
  }).detach();
  return {mailbox.get(), [mailbox](Mailbox* /*same*/) { mailbox->Dismiss(); }};
}

}  // namespace tailrace::python
