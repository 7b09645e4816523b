#include "tailrace/tables.h"

#include "api/connectors.h"
#include "core/fail.h"
#include "hologres/doctor.h"
#include "hologres/tables.h"
#include "maxcompute/doctor.h"
#include "maxcompute/tables.h"

namespace tailrace {

TableDescription DescribeTable(const std::string& connector, const Options& options,
                               const std::stop_token& stop) {
  return (IsMaxCompute(connector) ? maxcompute::Describe : hologres::Describe)(options, stop);
}

std::string CreateTable(const std::string& connector, const Options& options,
                        const TableDescription& model, const std::stop_token& stop) {
  if (model.columns.empty()) Fail(ErrorKind::kInvalidArgument, "A table needs a column.");
  return (IsMaxCompute(connector) ? maxcompute::Create : hologres::Create)(options, model, stop);
}

void EmptyTable(const std::string& connector, const Options& options, const std::stop_token& stop) {
  (IsMaxCompute(connector) ? maxcompute::Empty : hologres::Empty)(options, stop);
}

void CheckMayEmptyTable(const std::string& connector, const Options& options,
                        const std::stop_token& stop) {
  (IsMaxCompute(connector) ? maxcompute::CheckMayEmpty : hologres::CheckMayEmpty)(options, stop);
}

std::vector<Finding> Diagnose(const std::string& connector, const Options& options, TableUse use,
                              const std::vector<std::string>& columns,
                              const std::stop_token& stop) {
  const auto diagnose = IsMaxCompute(connector) ? maxcompute::Diagnose : hologres::Diagnose;
  return diagnose(options, use, columns, stop);
}

}  // namespace tailrace
