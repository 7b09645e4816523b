#include "postgres/client/pool.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

namespace tailrace::postgres {
namespace {

struct Pooled {
  std::unique_ptr<Connection> connection;
  Deadline end_of_life;
  /// When to close it if it is still idle.
  Deadline expiry = {};
};

struct Pool {
  /// The largest that any user has asked for.
  int64_t size = 0;
  int64_t leased = 0;
  std::vector<Pooled> idle;
};

class Pools {
 public:
  /// Never destroyed, as its thread may outlive `main`. A forked child starts afresh, and leaves
  /// the parent's connections alone.
  static Pools& Instance() {
    static Pools* instance = [] {
      pthread_atfork(nullptr, nullptr, [] { instance = new Pools; });
      return new Pools;
    }();
    return *instance;
  }

  Lease Acquire(const PoolOptions& options, const ResolvedLogin& login, const Patience& patience) {
    Pool& pool = Find(options, login);
    Pooled pooled = TakeIdle(pool);
    if (!pooled.connection) {
      pooled = {std::make_unique<Connection>(login, patience), Clock::now() + options.max_life};
    }
    pooled.connection->set_patience(patience);
    {
      const std::scoped_lock lock(mutex_);
      ++pool.leased;
    }
    return {pooled.connection.release(),
            [this, &pool, end = pooled.end_of_life, idle = options.max_idle](Connection* returned) {
              const Deadline expiry = std::min(end, Clock::now() + idle);
              Release(pool, {std::unique_ptr<Connection>(returned), end, expiry});
            }};
  }

  int64_t SpareCapacity(const PoolOptions& options, const ResolvedLogin& login) {
    const Pool& pool = Find(options, login);
    const std::scoped_lock lock(mutex_);
    return pool.size - pool.leased;
  }

 private:
  Pool& Find(const PoolOptions& options, const ResolvedLogin& login) {
    const std::scoped_lock lock(mutex_);
    Pool& pool = pools_[{options.name, login.parameters, login.environment}];
    pool.size = std::max(pool.size, options.size);
    return pool;
  }

  Pooled TakeIdle(Pool& pool) {
    const std::scoped_lock lock(mutex_);
    while (!pool.idle.empty()) {
      Pooled newest = std::move(pool.idle.back());
      pool.idle.pop_back();
      if (Clock::now() < newest.expiry && newest.connection->IsReusable()) return newest;
    }
    return {};
  }

  void Release(Pool& pool, Pooled pooled) {
    const bool reusable = pooled.connection->IsReusable();
    const std::scoped_lock lock(mutex_);
    --pool.leased;
    if (!reusable || pool.leased + std::ssize(pool.idle) >= pool.size) return;
    pool.idle.push_back(std::move(pooled));
    if (!std::exchange(reaper_started_, true)) std::thread([this] { CloseExpired(); }).detach();
    released_.notify_one();
  }

  [[noreturn]] void CloseExpired() {
    std::unique_lock lock(mutex_);
    while (true) {
      Deadline next = Clock::now() + kForever;
      for (auto& [key, pool] : pools_) {
        std::erase_if(pool.idle, [](const Pooled& one) { return one.expiry <= Clock::now(); });
        for (const Pooled& one : pool.idle) next = std::min(next, one.expiry);
      }
      released_.wait_until(lock, next);
    }
  }

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable released_;
  std::map<std::tuple<std::string, Parameters, Parameters>, Pool> pools_;
  bool reaper_started_ = false;
};

}  // namespace

Lease Acquire(const PoolOptions& pool, const ResolvedLogin& login, const Patience& patience) {
  return Pools::Instance().Acquire(pool, login, patience);
}

int64_t SpareCapacity(const PoolOptions& pool, const ResolvedLogin& login) {
  return Pools::Instance().SpareCapacity(pool, login);
}

}  // namespace tailrace::postgres
