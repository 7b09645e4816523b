"""The ways in which a job fails. Bad arguments are a ValueError or a TypeError instead."""


class Error(Exception):
    """The base of every failure of a job."""


class ConnectionFailedError(Error):
    """The server could not be reached, or went away, after all retries."""


class TimedOutError(Error):
    """The server stayed silent for too long."""


class AuthenticationError(Error):
    """The login or a certificate was refused, or a secret is missing."""


class PermissionDeniedError(Error):
    """The role lacks a privilege."""


class NotFoundError(Error):
    """There is no such database, table, slot or publication."""


class SetupError(Error):
    """The server or table is not set up for this job. The message says how to mend it."""


class SchemaError(Error):
    """The declared columns or key do not match the table, or the table changed."""


class DataError(Error):
    """A value cannot be represented as declared, or a table refuses a row."""


class ContinuityError(Error):
    """Going on would lose or repeat rows. Start again from a snapshot."""


class UnsupportedError(Error):
    """tailrace does not do this yet."""
