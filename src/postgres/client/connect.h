#pragma once

#include <libpq-fe.h>

#include <memory>

#include "postgres/client/login.h"
#include "postgres/client/patience.h"

namespace tailrace::postgres {

struct Finish {
  void operator()(PGconn* connection) const { PQfinish(connection); }
};

using Handle = std::unique_ptr<PGconn, Finish>;

/// One attempt to connect and log in.
Handle Connect(const ResolvedLogin& login, const Patience& patience);

}  // namespace tailrace::postgres
