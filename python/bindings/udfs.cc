#include <algorithm>
#include <cstring>

#include "objects.h"
#include "returned.h"
#include "worker.h"

namespace tailrace::python {
namespace {

/// Carries a function's exception through the engine.
class PythonError : public Error {
 public:
  PythonError(ErrorKind kind, const std::string& message, std::shared_ptr<Held> exception)
      : Error(kind, message), exception_(std::move(exception)) {}

  /// Only once: its traceback then leads to the job, in a cycle that Python could not see.
  nb::object Take() const { return exception_->Take(); }

 private:
  std::shared_ptr<Held> exception_;
};

struct Signature {
  std::string name;
  DataType result;
  /// It takes a row as a dict, and its result's fields are columns.
  bool maps_rows;
  std::vector<std::string> required_keys;
};

/// A worker's view of its mailbox. Each batch gets one reply.
class Calls {
 public:
  Calls(std::shared_ptr<Mailbox> mailbox, const Signature& signature)
      : mailbox_(std::move(mailbox)),
        maps_rows_(signature.maps_rows),
        reader_(signature.name, signature.result, signature.required_keys) {}

  bool is_stopped() const { return mailbox_->is_stopped(); }

  std::optional<Batch> Next() {
    {
      const WithoutGil waiting;
      arguments_ = mailbox_->Next();
    }
    last_blame_.reset();
    return arguments_ ? std::optional(arguments_->batch()) : std::nullopt;
  }

  /// Calls `function` for each row, and replies.
  void Apply(nb::handle function) {
    const RowBatch& rows = arguments_.value();
    std::vector<ObjectMaker> columns;
    std::vector<nb::object> names;
    for (int i = 0; i < rows.batch().num_columns(); ++i) {
      columns.emplace_back(rows.batch().column_name(i));
      names.push_back(nb::cast(rows.batch().column_name(i)));
    }
    std::vector<nb::object> given(maps_rows_ ? 1 : columns.size());
    std::vector<PyObject*> pointers(given.size());
    auto answer = std::make_unique<Answer>();
    answer->values.reserve(rows.size());
    for (const RowData row : rows) {
      if (is_stopped()) break;
      if (maps_rows_) given[0] = nb::dict();
      for (int i = 0; i < std::ssize(columns); ++i) {
        nb::object value = columns[i].Make(row.Get(i));
        if (!maps_rows_) {
          given[i] = std::move(value);
        } else if (PyDict_SetItem(given[0].ptr(), names[i].ptr(), value.ptr()) != 0) {
          throw nb::python_error();
        }
      }
      std::ranges::transform(given, pointers.begin(), &nb::object::ptr);
      const nb::object result = nb::steal(OrPark([&] {
        return PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr);
      }));
      if (!result) throw nb::python_error();
      Read(result, answer->values);
    }
    mailbox_->Reply(std::move(answer));
  }

  void ReplyWithObjects(const nb::list& results) {
    auto answer = std::make_unique<Answer>();
    for (size_t i = 0; i < results.size() && !is_stopped(); ++i) Read(results[i], answer->values);
    mailbox_->Reply(std::move(answer));
  }

  void ReplyWithArrow(const nb::capsule& schema, const nb::capsule& array) {
    auto answer = std::make_unique<Answer>();
    answer->schema = std::exchange(*static_cast<ArrowSchema*>(schema.data("arrow_schema")), {});
    answer->array = std::exchange(*static_cast<ArrowArray*>(array.data("arrow_array")), {});
    mailbox_->Reply(std::move(answer));
  }

  /// If the batch is to blame, the worker goes on, and the job may ask again about parts of it.
  void Fail(nb::object exception, const std::string& message, bool blames_batch) {
    const ErrorKind kind = blames_batch ? ErrorKind::kData : ErrorKind::kOther;
    auto held = std::make_shared<Held>(std::move(exception));
    if (blames_batch) last_blame_ = held;
    mailbox_->Fail(std::make_exception_ptr(PythonError(kind, message, std::move(held))));
  }

 private:
  void Read(nb::handle result, std::vector<Value>& values) const {
    maps_rows_ ? reader_.ReadFields(result, values) : values.push_back(reader_.Read(result));
  }

  std::shared_ptr<Mailbox> mailbox_;
  bool maps_rows_;
  ResultReader reader_;
  std::optional<RowBatch> arguments_;
  /// Kept until the job is done with it, as only so many can wait to be dropped without the GIL.
  std::shared_ptr<Held> last_blame_;
};

void Serve(PyObject* serve, const std::shared_ptr<Mailbox>& mailbox, const Signature& signature) {
  nb::object calls;
  try {
    calls = nb::cast(Calls(mailbox, signature));
  } catch (const std::exception& error) {
    mailbox->Fail(std::make_exception_ptr(Error(ErrorKind::kOther, error.what())));
    return;
  }
  if (!nb::steal(OrPark([&] { return PyObject_CallOneArg(serve, calls.ptr()); }))) {
    PyErr_WriteUnraisable(serve);
  }
}

Udf MakeUdf(nb::object serve, const std::string& name, const DataType& result, bool maps_rows,
            std::vector<std::string> required_keys, std::optional<bool> is_deterministic,
            std::optional<int64_t> batch_size, int concurrency) {
  UdfOptions options{.name = name, .result = result, .concurrency = concurrency};
  if (batch_size) options.batch_size = *batch_size;
  if (is_deterministic) {
    options.determinism = *is_deterministic ? Determinism::kPure : Determinism::kVolatile;
  }
  const auto run = [held = std::make_shared<Held>(std::move(serve)),
                    signature = Signature{name, result, maps_rows, std::move(required_keys)}](
                       const std::shared_ptr<Mailbox>& mailbox) {
    Serve(held->get(), mailbox, signature);
  };
  const size_t width = maps_rows ? result.children().size() : 1;
  return {std::move(options), [run, width](const std::stop_token& stop) -> Udf::Body {
            return [width, worker = StartWorker(stop, run)](const RowBatch& rows, Collector& out) {
              const std::unique_ptr<Answer> answer = worker->Ask(rows);
              if (answer->array.release) out.CollectArrow(&answer->array, &answer->schema);
              for (std::span left(answer->values); !left.empty(); left = left.subspan(width)) {
                out.Collect(left.first(width));
              }
            };
          }};
}

/// Raises the function's own exception, with what the engine added to its message as a note.
void Raise(const PythonError& error, const Error& as_reported) {
  const nb::object exception = error.Take();
  if (!exception) throw Error(as_reported);
  const std::string_view added =
      std::string_view(as_reported.what()).substr(std::strlen(error.what()));
  if (!added.empty())
    exception.attr("add_note")(nb::str(added.data(), added.size()).attr("strip")());
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonError& error) {
    Raise(error, error);
  } catch (const Error& error) {
    try {
      std::rethrow_if_nested(error);
    } catch (const PythonError& cause) {
      Raise(cause, error);
      return;
    } catch (const std::exception&) {
      throw Error(error);
    }
    throw;
  }
}

}  // namespace

void BindUdfs(nb::module_& module) {
  nb::class_<Calls>(module, "Calls")
      .def_prop_ro("is_stopped", &Calls::is_stopped)
      .def("next", &Calls::Next)
      .def("apply", &Calls::Apply)
      .def("reply", &Calls::ReplyWithObjects)
      .def("reply_with_arrow", &Calls::ReplyWithArrow)
      .def("fail", &Calls::Fail);

  nb::class_<Udf>(module, "Udf").def("call", &Udf::operator());
  module.def("make_udf", MakeUdf);

  nb::register_exception_translator(Translate);
}

}  // namespace tailrace::python
