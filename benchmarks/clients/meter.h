#pragma once

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

// What the C++ clients share: the harness's task, and measuring from the inside.
namespace bench {

inline std::string Task(const char* variable) {
  const char* const value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

inline double PeakMegabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

/// Starts when it is made.
class Stopwatch {
 public:
  /// As members of a JSON object.
  std::string Read() const {
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began_;
    const double cpu = static_cast<double>(std::clock() - cpu_before_) / CLOCKS_PER_SEC;
    std::ostringstream out;
    out << R"("wall_s": )" << wall.count() << R"(, "cpu_s": )" << cpu << R"(, "peak_mb": )"
        << PeakMegabytes();
    return out.str();
  }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::clock_t cpu_before_ = std::clock();
};

}  // namespace bench
