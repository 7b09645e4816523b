#include "returned.h"

#include <datetime.h>

#include <algorithm>
#include <chrono>

namespace tailrace::python {
namespace {

using enum DataType::Id;
using std::chrono::days;
using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::minutes;
using std::chrono::seconds;

/// By name, so as to import neither NumPy nor pandas.
bool IsNamed(nb::handle object, std::string_view type) {
  return std::string_view(Py_TYPE(object.ptr())->tp_name).ends_with(type);
}

days DaysOf(PyObject* date) {
  const auto day = std::chrono::year(PyDateTime_GET_YEAR(date)) / PyDateTime_GET_MONTH(date) /
                   PyDateTime_GET_DAY(date);
  return std::chrono::sys_days(day).time_since_epoch();
}

std::optional<Value> ReadTime(PyObject* time) {
  if (!PyTime_Check(time) || PyDateTime_TIME_GET_TZINFO(time) != Py_None) return std::nullopt;
  return Time{(hours(PyDateTime_TIME_GET_HOUR(time)) + minutes(PyDateTime_TIME_GET_MINUTE(time)) +
               seconds(PyDateTime_TIME_GET_SECOND(time)) +
               microseconds(PyDateTime_TIME_GET_MICROSECOND(time)))
                  .count()};
}

std::optional<Value> ReadDateTime(PyObject* at, bool is_instant) {
  if (!PyDateTime_Check(at) || IsNamed(at, "NaTType")) return std::nullopt;
  const microseconds wall_clock =
      DaysOf(at) + hours(PyDateTime_DATE_GET_HOUR(at)) + minutes(PyDateTime_DATE_GET_MINUTE(at)) +
      seconds(PyDateTime_DATE_GET_SECOND(at)) + microseconds(PyDateTime_DATE_GET_MICROSECOND(at));
  const bool has_zone = PyDateTime_DATE_GET_TZINFO(at) != Py_None;
  if (has_zone != is_instant) return std::nullopt;
  if (!is_instant) return Timestamp{wall_clock.count()};
  const nb::object offset = nb::handle(at).attr("utcoffset")();
  if (offset.is_none()) return std::nullopt;
  return Instant{(wall_clock - days(PyDateTime_DELTA_GET_DAYS(offset.ptr())) -
                  seconds(PyDateTime_DELTA_GET_SECONDS(offset.ptr())) -
                  microseconds(PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr())))
                     .count()};
}

/// As a `pandas.Timestamp` may.
bool HasNanoseconds(nb::handle at) {
  return !PyDateTime_CheckExact(at.ptr()) &&
         nb::getattr(at, "nanosecond", nb::int_(0)) > nb::int_(0);
}

std::optional<Value> ReadText(PyObject* text) {
  if (!PyUnicode_Check(text)) return std::nullopt;
  Py_ssize_t size = 0;
  const char* const utf8 = PyUnicode_AsUTF8AndSize(text, &size);
  if (utf8 == nullptr) throw nb::python_error();
  return std::string(utf8, size);
}

std::optional<Value> ReadBytes(nb::handle data) {
  if (!PyBytes_Check(data.ptr()) && !PyByteArray_Check(data.ptr())) return std::nullopt;
  const nb::bytes bytes(data);
  return Bytes{{bytes.c_str(), bytes.size()}};
}

std::optional<Value> ReadFloat(PyObject* number) {
  const double value = PyFloat_AsDouble(number);
  if (value != -1 || PyErr_Occurred() == nullptr) return value;
  PyErr_Clear();
  return std::nullopt;
}

bool IsMapping(nb::handle object) {
  return PyDict_Check(object.ptr()) ||
         PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_MAPPING) != 0;
}

bool IsCollection(nb::handle object) {
  return !PyUnicode_Check(object.ptr()) && !PyBytes_Check(object.ptr()) &&
         Py_TYPE(object.ptr())->tp_iter != nullptr;
}

}  // namespace

ResultReader::ResultReader(const std::string& function, const DataType& type,
                           const std::vector<std::string>& required)
    : function_(function), type_(type) {
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  for (const Field& child : type.children()) {
    ResultReader& part = parts_.emplace_back(function, child.type, required);
    part.key_ = nb::str(child.name.data(), child.name.size());
    part.is_required_ = std::ranges::count(required, child.name) > 0;
  }
  if (type.id() != kDecimal) return;
  const nb::module_ decimal = nb::module_::import_("decimal");
  decimal_class_ = decimal.attr("Decimal");
  quantum_ = decimal_class_(1).attr("scaleb")(-type.scale());
  // With no traps, one that is too large becomes NaN, which the column then refuses.
  context_ =
      decimal.attr("Context")(nb::arg("prec") = type.precision(), nb::arg("traps") = nb::list());
}

Value ResultReader::Read(nb::handle object) const {
  if (object.is_none()) return {};
  if (auto value = parts_.empty() ? ReadScalar(object) : ReadNested(object))
    return *std::move(value);
  if (IsNamed(object, "NAType") || IsNamed(object, "NaTType")) return {};
  Refuse(object);
}

std::optional<Value> ResultReader::ReadScalar(nb::handle object) const {
  PyObject* const raw = object.ptr();
  switch (type_.id()) {
    case kBool:
      if (!PyBool_Check(raw) && !IsNamed(raw, "numpy.bool") && !IsNamed(raw, "numpy.bool_")) break;
      return PyObject_IsTrue(raw) == 1;
    case kInt8:
    case kInt16:
    case kInt32:
    case kInt64:
      return ReadInteger(object);
    case kFloat32:
    case kFloat64:
      return ReadFloat(raw);
    case kDecimal:
      return ReadDecimal(object);
    case kString:
    case kFixedSizeString:
      return ReadText(raw);
    case kBinary:
    case kFixedSizeBinary:
      return ReadBytes(object);
    case kDate:
      if (!PyDate_Check(raw) || PyDateTime_Check(raw)) break;
      return Date{static_cast<int32_t>(DaysOf(raw).count())};
    case kTime:
      return ReadTime(raw);
    case kTimestamp:
    case kTimestampLtz:
      if (HasNanoseconds(object)) {
        throw Error(ErrorKind::kData, "The function " + function_ +
                                          " returned a time with nanoseconds, which a value cannot "
                                          "hold. Round it, or vectorise the function.");
      }
      return ReadDateTime(raw, type_.id() == kTimestampLtz);
    default:
      break;
  }
  return std::nullopt;
}

std::optional<Value> ResultReader::ReadInteger(nb::handle object) const {
  if (!PyLong_Check(object.ptr()) && PyIndex_Check(object.ptr()) == 0) return std::nullopt;
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) {
    throw Error(ErrorKind::kData, "The function " + function_ + " returned an integer that does " +
                                      "not fit " + type_.Nullable().ToString() + ".");
  }
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

std::optional<Value> ResultReader::ReadDecimal(nb::handle object) const {
  if (!PyLong_Check(object.ptr()) && !nb::isinstance(object, decimal_class_)) return std::nullopt;
  const nb::object rounded = context_.attr("quantize")(object, quantum_);
  return Decimal{nb::cast<std::string>(rounded.attr("__format__")("f"))};
}

std::optional<Value> ResultReader::ReadNested(nb::handle object) const {
  if (type_.id() == kStruct) {
    std::vector<Value> values;
    ReadFields(object, values);
    Struct row;
    for (size_t i = 0; i < values.size(); ++i) {
      row.fields.emplace_back(type_.children()[i].name, std::move(values[i]));
    }
    return row;
  }
  if (type_.id() == kMap) {
    if (!IsMapping(object)) return std::nullopt;
    Map map;
    for (const nb::handle key : object) {
      const nb::object value = object[key];
      map.entries.emplace_back(parts_[0].Read(key), parts_[1].Read(value));
    }
    return map;
  }
  if (!IsCollection(object) || IsMapping(object)) return std::nullopt;
  std::vector<Value> items;
  for (const nb::handle item : object) items.push_back(parts_[0].Read(item));
  return items;
}

void ResultReader::ReadFields(nb::handle object, std::vector<Value>& values) const {
  const auto has_field = [&](const ResultReader& part) { return nb::hasattr(object, part.key_); };
  if (IsMapping(object)) {
    for (const ResultReader& part : parts_) {
      if (PySequence_Contains(object.ptr(), part.key_.ptr()) == 1) {
        const nb::object value = object[part.key_];
        values.push_back(part.Read(value));
      } else if (part.is_required_) {
        throw Error(ErrorKind::kInvalidArgument, "The function " + function_ +
                                                     " returned a dict without the key '" +
                                                     nb::cast<std::string>(part.key_) + "'.");
      } else {
        values.emplace_back();
      }
    }
  } else if (nb::hasattr(object, "_asdict")) {
    ReadFields(object.attr("_asdict")(), values);
  } else if (nb::hasattr(object, "as_dict") && nb::len(object.attr("as_dict")()) > 0) {
    ReadFields(object.attr("as_dict")(), values);
  } else if (IsCollection(object)) {
    const nb::tuple fields(object);
    if (fields.size() != parts_.size()) Refuse(object);
    for (size_t i = 0; i < parts_.size(); ++i) values.push_back(parts_[i].Read(fields[i]));
  } else if (std::ranges::all_of(parts_, has_field)) {
    for (const ResultReader& part : parts_)
      values.push_back(part.Read(nb::getattr(object, part.key_)));
  } else {
    Refuse(object);
  }
}

void ResultReader::Refuse(nb::handle object) const {
  std::string kind = Py_TYPE(object.ptr())->tp_name;
  if (PyDateTime_Check(object.ptr())) {
    kind +=
        PyDateTime_DATE_GET_TZINFO(object.ptr()) == Py_None ? " without a zone" : " with a zone";
  }
  throw Error(ErrorKind::kInvalidType, "The function " + function_ + " returned a value of type " +
                                           kind + ", where " + type_.Nullable().ToString() +
                                           " is declared. Convert it, or change return_dtype.");
}

}  // namespace tailrace::python
