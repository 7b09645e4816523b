#include "objects.h"

#include <datetime.h>

#include <chrono>

namespace tailrace::python {
namespace {

using std::chrono::days;
using std::chrono::microseconds;

nb::object Own(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

template <typename Make>
nb::list ListOf(const std::vector<Value>& values, Make make) {
  auto list = nb::steal<nb::list>(Own(PyList_New(std::ssize(values))).release());
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    PyList_SET_ITEM(list.ptr(), i, make(values[i]).release().ptr());
  }
  return list;
}

}  // namespace

class ObjectMaker::Converter {
 public:
  explicit Converter(std::string column) : column_(std::move(column)) {
    if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  }

  nb::object ObjectOf(const Value& value) { return std::visit<nb::object>(*this, value); }

  nb::list operator()(const std::vector<Value>& values) {
    return ListOf(values, [this](const Value& value) { return ObjectOf(value); });
  }

  nb::object operator()(const Map& map) {
    nb::dict entries;
    for (const auto& [key, value] : map.entries) entries[Hashable(key)] = ObjectOf(value);
    if (entries.size() == map.entries.size()) return entries;
    throw Error(ErrorKind::kData, "The column '" + column_ +
                                      "' holds a map with the same key twice, which a dict cannot. "
                                      "Use to_arrow().");
  }

  nb::object operator()(const Struct& row) {
    if (!row_class_) row_class_ = nb::module_::import_("tailrace.row").attr("Row");
    nb::dict fields;
    for (const auto& [name, value] : row.fields) fields[(*this)(name)] = ObjectOf(value);
    return row_class_(**fields);
  }

  nb::object operator()(std::monostate /*null*/) { return nb::none(); }
  nb::object operator()(bool flag) { return nb::bool_(flag); }
  nb::object operator()(int64_t number) { return nb::int_(number); }
  nb::object operator()(double number) { return nb::float_(number); }
  nb::object operator()(const Bytes& bytes) {
    return nb::bytes(bytes.data.data(), bytes.data.size());
  }

  nb::object operator()(const std::string& text) {
    return Own(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
  }

  nb::object operator()(const Decimal& number) {
    if (!decimal_class_) decimal_class_ = nb::module_::import_("decimal").attr("Decimal");
    return decimal_class_((*this)(number.digits));
  }

  nb::object operator()(Date date) {
    const Day day = DayOf(days(date.days), date);
    return Own(PyDate_FromDate(day.year, day.month, day.day));
  }

  nb::object operator()(Time time) {
    const TimeOfDay at = TimeOf(microseconds(time.micros));
    return Own(PyTime_FromTime(at.hour, at.minute, at.second, at.micros));
  }

  nb::object operator()(Timestamp timestamp) { return DateTime(timestamp, Py_None); }
  nb::object operator()(Instant instant) { return DateTime(instant, PyDateTime_TimeZone_UTC); }

 private:
  struct Day {
    int year, month, day;
  };
  struct TimeOfDay {
    int hour, minute, second, micros;
  };

  nb::object Hashable(const Value& key) {
    nb::object object = ObjectOf(key);
    return PyList_Check(object.ptr()) ? Own(PyList_AsTuple(object.ptr())) : object;
  }

  template <typename Moment>
  Day DayOf(days since_1970, Moment moment) const {
    constexpr days kFirst(-719'162);  // 0001-01-01
    constexpr days kLast(2'932'896);  // 9999-12-31
    if (since_1970 < kFirst || since_1970 > kLast) {
      throw Error(
          ErrorKind::kData,
          "The column '" + column_ + "' holds " + ToString(moment) +
              ", and Python's dates run from the year 1 to 9999. Use to_arrow(), or declare "
              "it as string() in schema.");
    }
    const std::chrono::year_month_day date{std::chrono::sys_days(since_1970)};
    return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
            static_cast<int>(static_cast<unsigned>(date.day()))};
  }

  static TimeOfDay TimeOf(microseconds since_midnight) {
    const std::chrono::hh_mm_ss time(since_midnight);
    return {static_cast<int>(time.hours().count()), static_cast<int>(time.minutes().count()),
            static_cast<int>(time.seconds().count()), static_cast<int>(time.subseconds().count())};
  }

  template <typename Moment>
  nb::object DateTime(Moment moment, PyObject* zone) const {
    const microseconds since_1970(moment.micros);
    const auto whole_days = std::chrono::floor<days>(since_1970);
    const Day day = DayOf(whole_days, moment);
    const TimeOfDay at = TimeOf(since_1970 - whole_days);
    return Own(PyDateTimeAPI->DateTime_FromDateAndTime(day.year, day.month, day.day, at.hour,
                                                       at.minute, at.second, at.micros, zone,
                                                       PyDateTimeAPI->DateTimeType));
  }

  std::string column_;
  nb::object decimal_class_;
  nb::object row_class_;
};

ObjectMaker::ObjectMaker(std::string column)
    : converter_(std::make_shared<Converter>(std::move(column))) {}

nb::object ObjectMaker::Make(const Value& value) { return converter_->ObjectOf(value); }

nb::list ToObjects(const Batch& batch, int column) {
  ObjectMaker maker(batch.column_name(column));
  return ListOf(batch.Column(column), [&](const Value& value) { return maker.Make(value); });
}

}  // namespace tailrace::python
