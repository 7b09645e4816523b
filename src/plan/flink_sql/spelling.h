#pragma once

#include <string>
#include <string_view>

#include "core/calendar.h"
#include "core/fail.h"
#include "core/text.h"
#include "tailrace/data_type.h"

// Names, types and constants in Flink's SQL. All of a user's text passes through here.
namespace tailrace::flink_sql {

/// `what` completes "Flink cannot run ", and `remedy` is a sentence.
[[noreturn]] void Refuse(std::string_view what, std::string_view remedy);

/// False if it is too long for Flink's parser, or holds a control character.
bool IsSpellable(std::string_view name);

/// In backticks. A name that cannot be spelt gets a stand-in, the same each time.
std::string SpellName(std::string_view name);
std::string SpellNames(const Names& names);

std::string SpellText(std::string_view text);

/// Always as nullable. Flink has no column of the type NULL, so that one is text.
std::string SpellType(const DataType& type);

std::string SpellCast(std::string_view operand, const DataType& type);

/// Of exactly that type, but that text is a CHAR of its own length.
std::string SpellConstant(const Value& value, const DataType& type, const TimeZone& zone);

}  // namespace tailrace::flink_sql
