#include "maxcompute/sql_task.h"

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

std::string JobOf(const std::string& statement, const HttpFields& query) {
  nlohmann::json settings{{"odps.sql.type.system.odps2", "true"},
                          {"odps.sql.decimal.odps2", "true"},
                          {"odps.sql.submit.mode", ""}};
  if (query.contains("curr_schema")) {
    settings["odps.namespace.schema"] = settings["odps.sql.allow.namespace.schema"] = "true";
    settings["odps.default.schema"] = query.at("curr_schema");
  }
  pugi::xml_document xml;
  pugi::xml_node job = xml.append_child("Instance").append_child("Job");
  job.append_child("Priority").text() = 9;
  pugi::xml_node task = job.append_child("Tasks").append_child("SQL");
  task.append_child("Name").text() = "tailrace";
  pugi::xml_node property = task.append_child("Config").append_child("Property");
  property.append_child("Name").text() = "settings";
  property.append_child("Value").text() = settings.dump().c_str();
  task.append_child("Query").text() = (statement + ';').c_str();
  job.append_child("DAG").append_child("RunMode").text() = "Sequence";
  std::ostringstream text;
  xml.save(text);
  return text.str();
}

pugi::xml_document Get(Client& client, const std::string& path, HttpFields query,
                       const std::string& action) {
  const Answer answer = client.Call({{"GET", path, std::move(query)}, Service::kMetadata}, action);
  pugi::xml_document xml;
  if (!xml.load_buffer(answer.body.data(), answer.body.size()))
    Fail(ErrorKind::kOther, "{} failed. The answer is not XML.", action);
  return xml;
}

}  // namespace

void RunSql(Client& client, const std::string& statement, const std::string& action) {
  const Request table = client.Metadata({});
  const std::string instances = table.path.substr(0, table.path.rfind("/tables/")) + "/instances";
  const std::string job = JobOf(statement, table.query);
  const Answer started = client.Call(
      {{"POST", instances, {}, {{"Content-Type", "application/xml"}}, job}, Service::kMetadata},
      action);
  const std::string& location = started.headers.at("location");
  if (!Contains(location, '/'))
    Fail(ErrorKind::kOther, "{} failed. MaxCompute named no instance.", action);
  const std::string instance = instances + location.substr(location.rfind('/'));

  const auto has_ended = [&] {
    const pugi::xml_document xml = Get(client, instance, {}, action);
    return AsciiLower(xml.child("Instance").child_value("Status")) == "terminated";
  };
  Await(has_ended, kSessionPatience, action, client.stop());

  const pugi::xml_document statuses = Get(client, instance, {{"taskstatus", ""}}, action);
  const std::string status =
      statuses.first_element_by_path("Instance/Tasks/Task/Status").text().get();
  if (AsciiLower(status) == "success") return;
  const pugi::xml_document results = Get(client, instance, {{"result", ""}}, action);
  const pugi::xml_node result = results.first_element_by_path("Instance/Tasks/Task/Result");
  std::string reason = result.text().get();
  if (result.attribute("Transform").value() == std::string_view("Base64"))
    absl::Base64Unescape(result.text().get(), &reason);
  Fail(ErrorKind::kSetup, "{} failed. {} The statement was: {}", action, Trim(reason), statement);
}

}  // namespace tailrace::maxcompute
