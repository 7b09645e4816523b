#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/calendar.h"
#include "expression/node.h"

namespace arrow {
struct Datum;
}

// How a scalar function is declared. The declarations are in builtins/.
namespace tailrace {

/// Each is an array, or a scalar that stands for every row.
using Operands = std::vector<arrow::Datum>;
using Kernel = std::function<arrow::Datum(const Operands&)>;

/// What a function does with operands of certain types.
struct Implementation {
  DataType type;
  Kernel kernel;
  /// Such a kernel throws errors of kind kData, but never for a row whose arrays are all NULL.
  bool can_fail = false;
  /// Of a conditional: given the earlier operands, it is true for the rows that need the next.
  Kernel guard = nullptr;
  bool can_give_null = true;
};

struct Binding {
  Implementation result;
  /// What is done to each operand first.
  std::vector<std::optional<Implementation>> conversions;

  bool can_fail() const;
};

class Binder;

struct Builtin {
  static constexpr size_t kMany = SIZE_MAX;

  std::string_view name;
  /// The number of arguments.
  size_t least;
  size_t most;
  /// Checks the arguments, and says what to compute.
  std::function<Implementation(Binder&)> bind;
  /// If it is not spelt `NAME(arguments)`.
  std::string (*spell)(const Call& call, const Names& arguments) = nullptr;
  bool deterministic = true;
};

const std::vector<Builtin>& Builtins();

std::vector<Builtin> ArithmeticBuiltins();
std::vector<Builtin> CastBuiltins();
std::vector<Builtin> ConditionalBuiltins();
std::vector<Builtin> JsonBuiltins();
std::vector<Builtin> MathBuiltins();
std::vector<Builtin> NestedBuiltins();
std::vector<Builtin> PatternBuiltins();
std::vector<Builtin> TemporalBuiltins();
std::vector<Builtin> TextBuiltins();

/// The resolved arguments of one call, as its function sees them.
class Binder {
 public:
  Binder(const Builtin& builtin, std::span<const Expression> arguments, const Schema& schema,
         const TimeZone& zone);

  Binding Bind() &&;

  size_t size() const { return arguments_.size(); }
  /// Nullable, and after any conversion.
  const DataType& type(size_t index) const { return types_[index]; }
  const TimeZone& zone() const { return zone_; }
  std::string_view name() const { return builtin_.name; }
  std::string Spelling(size_t index) const { return arguments_[index].ToString(); }

  /// Null unless the argument is a constant.
  const Value* Constant(size_t index) const;
  int64_t ConstantInteger(size_t index) const;
  const std::string& ConstantText(size_t index) const;

  /// Has the argument cast before the kernel gets it.
  void Convert(size_t index, const DataType& type);
  /// Converts these arguments to their common type, and returns it.
  DataType Unify(const std::vector<size_t>& indexes);

  // Each of these refuses an argument of another kind, and gives a bare NULL a type.
  const DataType& Number(size_t index);
  void Double(size_t index);
  void Integer(size_t index);
  void Text(size_t index);
  void Condition(size_t index);

  [[noreturn]] void Refuse(size_t index, std::string_view wanted) const;

 private:
  void Require(size_t index, bool fits, const DataType& if_null, std::string_view wanted);

  const Builtin& builtin_;
  std::span<const Expression> arguments_;
  const TimeZone& zone_;
  std::vector<DataType> types_;
  std::vector<std::optional<Implementation>> conversions_;
};

}  // namespace tailrace
