"""A stand-in for Hologres: a strict proxy in front of PostgreSQL.

`gateway` logs a client in and hands it to a `session` (SQL, rewritten by `dialect`) or to a
`stream` (the binlog, which triggers in `sql/` write and `binlog` numbers). Nothing here shares
code with the engine's decoders, so that each can catch the other's mistakes.
"""
