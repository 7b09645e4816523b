#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tailrace {

using Counter = std::atomic<int64_t>;

/// One job's figures, or those of one of its steps. core/metric_catalog.cc says what each name
/// means. Thread-safe.
class Metrics {
 public:
  /// Empty for the job as a whole.
  struct Step {
    /// "source", "operator" or "sink".
    std::string role;
    std::string name;
  };

  struct Sample {
    std::string name;
    Step step;
    int64_t value;
  };

  Metrics();

  /// Where one step of the same job counts. Equal steps share their figures.
  std::shared_ptr<Metrics> Of(Step step) const;
  const Step& step() const { return step_; }

  /// Starts at zero, and lives as long as any of the job's `Metrics`.
  Counter& operator[](const std::string& name);
  /// A figure that is computed when it is read, in place of any earlier one. Any thread may call
  /// `read`, even after the job's end, so it must own what it uses, and neither wait nor throw.
  void Watch(const std::string& name, std::function<int64_t()> read);

  /// All of the job's figures, in the order of their names.
  std::vector<Sample> Samples() const;
  /// The same as "name[step]", and each name's figure for the whole job.
  std::map<std::string, int64_t> Read() const;

 private:
  struct Figures;

  std::shared_ptr<Figures> figures_;
  Step step_;
};

}  // namespace tailrace
