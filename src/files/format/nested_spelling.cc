#include "files/format/nested_spelling.h"

#include <arrow/array.h>
#include <fmt/format.h>

namespace tailrace::files {
namespace {

using arrow::Type;

Speller OrNull(const arrow::Array& values, Speller spell) {
  if (values.null_count() == 0) return spell;
  return [&values, spell = std::move(spell)](int64_t row, std::string& text) {
    if (values.IsNull(row)) {
      text += "null";
    } else {
      spell(row, text);
    }
  };
}

/// `marks` are the opening bracket, the separator and the closing bracket.
Speller ListSpeller(const arrow::Array& values, std::string_view marks, Speller item) {
  const auto& lists = static_cast<const arrow::ListArray&>(values);
  return [&lists, marks, item = std::move(item)](int64_t row, std::string& text) {
    text += marks.front();
    for (int32_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
      if (i > lists.value_offset(row)) text += marks.substr(1, marks.size() - 2);
      item(i, text);
    }
    text += marks.back();
  };
}

Speller PairSpeller(Speller key, char separator, Speller value) {
  return [key = std::move(key), separator, value = std::move(value)](int64_t i, std::string& text) {
    key(i, text);
    value(i, text += separator);
  };
}

const arrow::Array& ItemsOf(const arrow::Array& lists) {
  return *static_cast<const arrow::ListArray&>(lists).values();
}

const arrow::Array& PartOf(const arrow::Array& structs, int index) {
  return *static_cast<const arrow::StructArray&>(structs).field(index);
}

Speller JsonStringSpeller(const arrow::Array& values, Spelling spelling) {
  if (values.type_id() == Type::STRING) {
    return [&](int64_t row, std::string& json) {
      AppendJsonString(json, static_cast<const arrow::StringArray&>(values).GetView(row));
    };
  }
  return [spell = SpellerOf(values, spelling)](int64_t row, std::string& json) {
    spell(row, json += '"');
    json += '"';
  };
}

/// JSON has no number for NaN or infinity.
Speller JsonFloatSpeller(const arrow::Array& values, Spelling spelling) {
  return [spell = SpellerOf(values, spelling)](int64_t row, std::string& json) {
    const size_t start = json.size();
    spell(row, json);
    if (json.back() > '9') json.insert(start, 1, '"') += '"';
  };
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track inside std::function.
Speller JsonObjectSpeller(const arrow::Array& structs, Spelling spelling, bool writes_nulls) {
  struct Member {
    std::string label;
    const arrow::Array* values;
    Speller spell;
  };
  std::vector<Member> members;
  for (int i = 0; i < structs.num_fields(); ++i) {
    std::string label;
    AppendJsonString(label, structs.type()->field(i)->name());
    const arrow::Array& values = PartOf(structs, i);
    members.push_back({label + ':', &values, JsonSpellerOf(values, spelling, writes_nulls)});
  }
  return [members = std::move(members), writes_nulls](int64_t row, std::string& json) {
    char before = '{';
    for (const auto& [label, values, spell] : members) {
      if (!writes_nulls && values->IsNull(row)) continue;
      json += std::exchange(before, ',');
      spell(row, json += label);
    }
    json += before == '{' ? "{}" : "}";
  };
}

Speller JsonValueSpeller(const arrow::Array& values, Spelling spelling, bool writes_nulls) {
  const Type::type type = values.type_id();
  if (type == Type::STRUCT) return JsonObjectSpeller(values, spelling, writes_nulls);
  if (type == Type::LIST) {
    return ListSpeller(values, "[,]", JsonSpellerOf(ItemsOf(values), spelling, writes_nulls));
  }
  if (type == Type::MAP) {
    const arrow::Array& entries = ItemsOf(values);
    return ListSpeller(values, "{,}",
                       PairSpeller(JsonStringSpeller(PartOf(entries, 0), spelling), ':',
                                   JsonSpellerOf(PartOf(entries, 1), spelling, writes_nulls)));
  }
  if (arrow::is_floating(type)) return JsonFloatSpeller(values, spelling);
  const bool is_bare = type == Type::BOOL || arrow::is_integer(type) || arrow::is_decimal(type);
  return is_bare ? SpellerOf(values, spelling) : JsonStringSpeller(values, spelling);
}

Speller JavaSpeller(const arrow::Array& values) {
  switch (values.type_id()) {
    case Type::LIST:
      return OrNull(values, ListSpeller(values, "[, ]", JavaSpeller(ItemsOf(values))));
    case Type::MAP:
      return OrNull(values, ListSpeller(values, "{, }",
                                        PairSpeller(JavaSpeller(PartOf(ItemsOf(values), 0)), '=',
                                                    JavaSpeller(PartOf(ItemsOf(values), 1)))));
    case Type::STRUCT:
      return OrNull(values, [spell = RowSpellerOf(static_cast<const arrow::StructArray&>(values))](
                                int64_t row, std::string& text) { spell(row, text += "+I"); });
    default:
      return OrNull(values, SpellerOf(values, Spelling::kJava));
  }
}

}  // namespace

void AppendJsonString(std::string& json, std::string_view text) {
  constexpr std::string_view kShort = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  const auto is_unsafe = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  json += '"';
  while (true) {
    const auto safe = static_cast<size_t>(std::ranges::find_if(text, is_unsafe) - text.begin());
    json += text.substr(0, safe);
    if (safe == text.size()) break;
    if (const size_t known = kShort.find(text[safe]); known != std::string_view::npos) {
      (json += '\\') += kLetters[known];
    } else {
      json += fmt::format("\\u{:04X}", static_cast<uint8_t>(text[safe]));
    }
    text.remove_prefix(safe + 1);
  }
  json += '"';
}

Speller JsonSpellerOf(const arrow::Array& values, Spelling spelling, bool writes_nulls) {
  return OrNull(values, JsonValueSpeller(values, spelling, writes_nulls));
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

Speller RowSpellerOf(const arrow::StructArray& rows) {
  std::vector<Speller> fields;
  for (const ArrayPtr& field : rows.fields()) fields.push_back(JavaSpeller(*field));
  return [fields = std::move(fields)](int64_t row, std::string& text) {
    text += '[';
    for (size_t i = 0; i < fields.size(); ++i) fields[i](row, text += i > 0 ? ", " : "");
    text += ']';
  };
}

}  // namespace tailrace::files
