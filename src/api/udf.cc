#include "tailrace/udf.h"

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>

#include "api/datastream/rows.h"
#include "core/option_reader.h"
#include "core/wait.h"
#include "expression/node.h"
#include "expression/user_function.h"

namespace tailrace {
namespace {

/// Of the exception that is being handled. The job may pass the row over, and go on calling.
bool IsBadRow() {
  try {
    throw;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kData;
  } catch (...) {
    return false;
  }
}

/// The bodies of one function in one job, which all the steps and threads that call it share.
class Bodies {
 public:
  Bodies(UdfOptions options, Udf::Opener open, std::stop_token stop)
      : options_(std::move(options)),
        open_(std::move(open)),
        stop_(std::move(stop)),
        idle_(options_.concurrency) {}

  ChangeBatch Compute(const ChangeBatch& rows, const Schema& arguments, const Schema& results) {
    const int64_t share = (rows.num_rows() + options_.concurrency - 1) / options_.concurrency;
    std::vector<ChangeBatch> slices = rows.Chop(std::min(share, options_.batch_size));
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      try {
        for (size_t i = next++; i < slices.size(); i = next++) {
          slices[i] = CallOnce(datastream::ViewOf(slices[i], arguments), results);
        }
      } catch (...) {
        next = slices.size();
        if (!IsBadRow()) Abort(std::current_exception());
        throw;
      }
    };
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < std::min<size_t>(options_.concurrency, slices.size()); ++i) {
      others.push_back(std::async(std::launch::async, work));
    }
    work();
    for (auto& other : others) other.get();
    return ChangeBatch::Concatenate(slices);
  }

 private:
  ChangeBatch CallOnce(const RowBatch& arguments, const Schema& results) {
    datastream::BatchCollector collector(results);
    Udf::Body body = Borrow();
    try {
      if (!body) body = open_(stop_);
      body(arguments, collector);
    } catch (...) {
      if (IsBadRow()) GiveBack(std::move(body));
      throw;
    }
    GiveBack(std::move(body));

    const std::vector<ChangeBatch> parts = collector.Finish();
    int64_t count = 0;
    for (const ChangeBatch& part : parts) count += part.num_rows();
    Require(count == arguments.size(), "The function {} gave {} results for {} rows.",
            options_.name, count, arguments.size());
    ChangeBatch all = ChangeBatch::Concatenate(parts);
    Require(all.inserts_only(), "The function {} cannot set a row's kind.", options_.name);
    return all;
  }

  Udf::Body Borrow() {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, stop_, [&] { return !idle_.empty() || failure_; });
    if (failure_) std::rethrow_exception(failure_);
    ThrowIfStopped(stop_);
    Udf::Body body = std::move(idle_.back());
    idle_.pop_back();
    return body;
  }

  void GiveBack(Udf::Body body) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(body));
    given_back_.notify_one();
  }

  /// No call starts after one has failed for good.
  void Abort(const std::exception_ptr& failure) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = failure;
    given_back_.notify_all();
  }

  const UdfOptions options_;
  const Udf::Opener open_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any given_back_;
  /// An empty one has yet to be opened.
  std::vector<Udf::Body> idle_;
  std::exception_ptr failure_;
};

/// Tells jobs apart by their stop tokens.
class Jobs {
 public:
  Jobs(UdfOptions options, Udf::Opener open)
      : options_(std::move(options)), open_(std::move(open)) {}

  std::shared_ptr<Bodies> BodiesFor(const std::stop_token& stop) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(running_, [](const auto& job) { return job.second.expired(); });
    for (const auto& [token, held] : running_) {
      if (auto bodies = token == stop ? held.lock() : nullptr) return bodies;
    }
    auto bodies = std::make_shared<Bodies>(options_, open_, stop);
    running_.emplace_back(stop, bodies);
    return bodies;
  }

 private:
  const UdfOptions options_;
  const Udf::Opener open_;
  std::mutex mutex_;
  std::vector<std::pair<std::stop_token, std::weak_ptr<Bodies>>> running_;
};

}  // namespace

Udf::Udf(UdfOptions options, Opener open) {
  constexpr int kMostBodies = 1024;
  Require(!options.name.empty(), "A function needs a name.");
  Require(options.batch_size > 0, "batch_size must be at least 1, not {}.", options.batch_size);
  Require(options.concurrency > 0 && options.concurrency <= kMostBodies,
          "concurrency must be from 1 to {}, not {}.", kMostBodies, options.concurrency);
  UserFunction function{options.name, options.result, options.determinism};
  function.open = [jobs = std::make_shared<Jobs>(std::move(options), std::move(open))](
                      const Schema& arguments, const Schema& results, const std::stop_token& stop) {
    return [arguments, results, bodies = jobs->BodiesFor(stop)](const ChangeBatch& rows) {
      return bodies->Compute(rows, arguments, results);
    };
  };
  definition_ = std::make_shared<UserFunction>(std::move(function));
}

Udf::Udf(UdfOptions options, Body body)
    : Udf(std::move(options), [body = std::move(body)](const std::stop_token&) { return body; }) {}

Expression Udf::operator()(std::vector<Expression> arguments) const {
  return MakeCall(
      Call{.function = Function::kUser, .arguments = std::move(arguments), .callee = definition_});
}

}  // namespace tailrace
