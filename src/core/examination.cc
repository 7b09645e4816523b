#include "core/examination.h"

#include "core/problem.h"

namespace tailrace {

bool Examination::Check(const std::string& name, const std::function<std::string()>& check) {
  try {
    findings.push_back({name, Finding::Status::kOk, check()});
    return true;
  } catch (const Problem& problem) {
    findings.push_back({name, Finding::Status::kFailed, problem.what(), problem.statements()});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    findings.push_back({name, Finding::Status::kFailed, error.what()});
  }
  return false;
}

}  // namespace tailrace
