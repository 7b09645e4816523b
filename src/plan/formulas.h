#pragma once

#include <string>

#include "core/text.h"
#include "tailrace/expression.h"

// What the planners ask of expressions that are not resolved yet.
namespace tailrace {

bool HasUserCall(const Expression& expression);

/// Aliases aside. Unlike their text, this tells 1 from 1.0, and two functions of one name apart.
bool AreSame(const Expression& one, const Expression& other);

/// `name`, with as many primes as set it apart.
std::string UnusedName(std::string name, const Names& taken);

}  // namespace tailrace
