#include "files/trial/generator.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>

#include <cfloat>
#include <cstring>

#include "core/arrow_bridge.h"
#include "core/hash.h"
#include "core/schema.h"
#include "core/units.h"
#include "files/format/cells.h"
#include "files/format/conform.h"

namespace tailrace::files {
namespace {

using Id = DataType::Id;

constexpr int64_t kMostValueBytes = 64 << 20;

/// One field's options.
class FieldOptions {
 public:
  FieldOptions(OptionReader& read, const Field& field) : read_(read), field_(field) {}

  Generator Make() {
    const std::string kind = read_.Choice(Name("kind", "A sequence ends the read where it ends."),
                                          {"random", "sequence"}, "random");
    if (kind == "sequence") return Sequence();
    Generator generator = Randoms();
    Require(generator.bytes <= kMostValueBytes,
            "A value of '{}' would be over the limit of 64 MiB.", field_.name);
    const double rate =
        Number<double>("null-rate", "The share of NULL, from 0 to 1.", DataType::Float64())
            .value_or(0);
    Require(rate >= 0 && rate <= 1, "'{}' must be from 0 to 1.", key_);
    if (rate == 0) return generator;
    Require(type().nullable(), "'{}' is set for a field that cannot be NULL.", key_);
    return {[=](const Draw& draw) { return draw.WithNulls(generator.make(draw), rate); },
            generator.bytes};
  }

 private:
  const DataType& type() const { return field_.type; }

  OptionName Name(std::string_view option, std::string_view summary) {
    key_ = fmt::format("fields.{}.{}", field_.name, option);
    return {key_, "", summary};
  }

  template <typename T>
  std::optional<T> Number(std::string_view option, std::string_view summary, const DataType& as) {
    const auto text = read_.Text(Name(option, summary));
    if (!text) return std::nullopt;
    const Cell cell = *text;
    const ArrayPtr parsed = CellParser{.ignores_errors = true}.Parse({&cell, 1}, {"", as});
    Require(parsed->IsValid(0), "'{}' cannot be '{}'. It takes a value of {}.", key_, *text,
            as.ToString());
    if constexpr (std::is_same_v<T, __int128_t>) {
      T unscaled = 0;
      std::memcpy(&unscaled, parsed->data()->buffers[1]->data(), sizeof(T));
      return unscaled;
    } else {
      return std::get<T>(ValueAt(*parsed, 0));
    }
  }

  template <typename T>
  Generator InRange(ArrayPtr (Draw::*make)(const DataType&, Range<T>) const, T least, T most) {
    const Range<T> range{
        Number<T>("min", "The least random number; by default, the type's.", type())
            .value_or(least),
        Number<T>("max", "The greatest.", type()).value_or(most)};
    Require(least <= range.first && range.first <= range.second && range.second <= most,
            "'{}' and its min must be finite, and in order.", key_);
    return {[=, type = type()](const Draw& draw) { return (draw.*make)(type, range); }};
  }

  Generator Sequence() {
    const TypeFamily family = FamilyOf(type());
    Require(family == TypeFamily::kExactNumber || family == TypeFamily::kFloat ||
                family == TypeFamily::kText,
            "'{}' is a {}, and a sequence is of numbers or text.", field_.name, type().ToString());
    const auto start = Number<int64_t>("start", "A sequence's first number.", DataType::Int64());
    const auto end = Number<int64_t>("end", "Its last.", DataType::Int64());
    Require(start && end && *start <= *end,
            "A sequence needs 'fields.{0}.start', and a 'fields.{0}.end' that is no less.",
            field_.name);
    const auto make = [field = field_, from = start.value()](const Draw& draw) {
      ArrayPtr values = CastExactly(draw.Sequence(from), field.type);
      CheckLimits(values, field);
      return values;
    };
    const auto last = static_cast<int64_t>(
        std::min<__int128_t>(__int128_t{end.value()} - start.value(), INT64_MAX - 1));
    try {
      for (const int64_t row : {int64_t{0}, last}) make({.first = row, .count = 1});
    } catch (const Error&) {
      Fail(ErrorKind::kInvalidArgument, "The sequence of '{}' does not fit {}.", field_.name,
           type().ToString());
    }
    return {.make = make, .length = last + 1};
  }

  Generator Randoms() {
    switch (FamilyOf(type())) {
      case TypeFamily::kNull:
        Fail(ErrorKind::kInvalidType, "'{}' needs a type that has values.", field_.name);
      case TypeFamily::kBool:
        return {&Draw::Flags};
      case TypeFamily::kExactNumber:
        return ExactNumbers();
      case TypeFamily::kFloat: {
        const double most = type().id() == Id::kFloat32 ? FLT_MAX : DBL_MAX;
        return InRange(&Draw::Floats, -most, most);
      }
      case TypeFamily::kText:
      case TypeFamily::kBinary:
        return Bytes();
      case TypeFamily::kNested:
        return Nested();
      default:
        return Times();
    }
  }

  Generator ExactNumbers() {
    if (type().id() != Id::kDecimal) {
      // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): every integer type has a width.
      const int64_t most = INT64_MAX >> (64 - ToArrow(type())->bit_width());
      return InRange(&Draw::Integers, -most - 1, most);
    }
    __int128_t limit = 1;
    for (int i = 0; i < type().precision(); ++i) limit *= 10;
    return InRange(&Draw::Decimals, 1 - limit, limit - 1);
  }

  int64_t Length(int64_t fallback) {
    const int64_t length = read_.Integer(
        Name("length", "Of text or bytes. That of a list or map is 3 by default."), 0, fallback);
    return std::min(length, kMostValueBytes + 1);
  }

  Generator Bytes() {
    const bool is_fixed =
        type().id() == Id::kFixedSizeString || type().id() == Id::kFixedSizeBinary;
    const int64_t length = is_fixed ? type().length() : Length(100);
    const bool varies =
        !is_fixed && length > 0 &&
        read_.Flag(Name("var-len", "Makes `length` the most, and not each one's."), false);
    return {[=, type = type()](const Draw& draw) { return draw.Bytes(type, length, varies); },
            length + 4};
  }

  Generator Times() {
    Duration past{};
    if (FamilyOf(type()) == TypeFamily::kTimestamp) {
      past = ReadDuration(read_, Name("max-past", "How far before now a timestamp may be."), "0");
    }
    return {[=, type = type()](const Draw& draw) { return draw.Times(type, past); }};
  }

  Generator Nested() {
    const int64_t length = type().id() == Id::kStruct ? 1 : Length(3);
    std::vector<Generator> children;
    int64_t bytes = 4;
    for (Field child : type().children()) {
      if (type().id() == Id::kMap && children.empty()) child.type = child.type.NotNull();
      child.name = field_.name + '.' + (type().id() == Id::kList ? "element" : child.name);
      children.push_back(MakeGenerator(read_, child));
      Require(!children.back().length, "'{}' is within another field, so it cannot be a sequence.",
              child.name);
      bytes += length * children.back().bytes;
    }
    const auto make = [=, type = type()](const Draw& draw) {
      arrow::ArrayVector values;
      for (const Generator& child : children) {
        values.push_back(
            child.make({draw.seed, draw.first * length, draw.count * length, draw.zone}));
      }
      std::vector<int32_t> offsets;
      for (int64_t i = 0; i <= draw.count; ++i) offsets.push_back(static_cast<int32_t>(i * length));
      return MakeNested(type, draw.count, nullptr, arrow::Buffer::FromVector(std::move(offsets)),
                        values);
    };
    return {make, bytes};
  }

  OptionReader& read_;
  const Field& field_;
  /// Of the option that was named last.
  std::string key_;
};

}  // namespace

Generator MakeGenerator(OptionReader& read, const Field& field) {
  Generator generator = FieldOptions(read, field).Make();
  // Or two fields of one type would hold the same values.
  generator.make = [make = generator.make, own = StableHash(field.name)](const Draw& draw) {
    return make(draw.Fork(own));
  };
  return generator;
}

}  // namespace tailrace::files
