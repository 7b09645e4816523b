"""The rows on which tailrace and Flink part. docs/expressions.md lists each reason."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from flink_cases import ZONE

import tailrace as pf


@dataclass
class Cell:
    """What tailrace gave for one case on one row."""

    case: str
    data_type: str
    #: The columns that the case reads.
    inputs: dict
    value: object

    def mentions(self, pattern):
        return re.search(pattern, self.case, re.IGNORECASE) is not None

    def of_kind(self, kind):
        return [value for value in self.inputs.values() if isinstance(value, kind)]

    def fails_with(self, words):
        return isinstance(self.value, pf.DataError) and words in str(self.value)


def ends_flinks_job(cell):
    if cell.fails_with("Division by zero") or cell.fails_with("does not fit"):
        return True
    if cell.mentions("truncate"):
        return not all(abs(number) < 1e20 for number in cell.of_kind(float))
    if cell.mentions(r"LEAST\(d"):
        return cell.value is None
    if cell.mentions(r"round|f\d\d AS DECIMAL"):
        return not all(map(math.isfinite, cell.of_kind(float)))
    if cell.mentions(" [/%] ") and (sizes := re.findall(r"decimal\((\d+), (\d+)", cell.data_type)):
        # Flink first casts an integer to the result's type.
        limit = 10 ** (int(sizes[0][0]) - int(sizes[0][1]))
        return any(abs(number) >= limit for number in cell.of_kind(int))
    if cell.mentions(r"AS TIME\)|to_time$"):
        return is_before_1970(cell) or (cell.value is None and bool(cell.of_kind(str)))
    return cell.mentions(r"^to_date\(s|^to_timestamp\(s, ") and cell.value is None


def is_before_1970(cell):
    return any(local(moment).year < 1970 for moment in cell.of_kind(datetime))


def local(moment):
    return moment.astimezone(ZoneInfo(ZONE)) if moment.tzinfo else moment


def overflow_is_not_wrapped(cell, flinks):
    if cell.mentions("try_cast") and cell.value is None and cell.data_type.startswith("int"):
        limit = 2 ** (int(cell.data_type[3:-2]) - 1)
        return any(
            n != n or not -limit - 1 < n < limit for n in cell.of_kind(int | float | Decimal)
        )
    return cell.fails_with("overflows") and (flinks is None or isinstance(flinks, int))


def malformed_text_is_null(cell, flinks):
    text = cell.inputs.get("s")
    if cell.value is not None or text is None:
        return False
    if cell.mentions("unix_timestamp") and flinks == -(2**63):
        return True
    if cell.mentions("AS (TINYINT|INT|BIGINT|DECIMAL)"):
        return text in (".", "1d", "2.5f", "t", "n", "9999.95")
    return cell.mentions("unix_timestamp|date_format|convert_tz") and text in (
        "2024-02-29 25:00:00",
        "2024-02-29 13:14:15Z",
        "2024-04-31 00:00:00",
    )


def times_before_1970_are_right(cell, _):
    if cell.mentions("to_timestamp_ltz"):
        return any(seconds < 0 and seconds % 1 for seconds in cell.of_kind(float))
    return is_before_1970(cell) and cell.mentions(r"extract|floor|cast|to_date|'[A-Z]+\(\w+\)'")


def a_time_has_its_types_precision(cell, flinks):
    return (
        cell.data_type.endswith("(0)")
        and isinstance(flinks, time | datetime)
        and cell.value == flinks.replace(microsecond=0)
    )


def a_day_starts_at_local_midnight(cell, flinks):
    return (
        cell.mentions(r"ltz\.(floor|ceil)")
        and local(cell.value).time() == time(0)
        and abs(cell.value - flinks) == timedelta(hours=1)
    )


def a_ceiling_is_the_least_start_that_is_not_earlier(cell, flinks):
    if not cell.mentions(r"ceil.*(WEEK|QUARTER)"):
        return False
    (moment,) = cell.inputs.values()
    return flinks < moment or cell.value == moment


def months_backward_are_whole_months(cell, flinks):
    return cell.mentions("timestamp_diff.*MONTH") and flinks < 0 and cell.value == flinks + 1


def padding_counts_characters(cell, _):
    return cell.mentions("[lr]pad") and "🙂" in cell.inputs["s"]


def no_empty_match_follows_a_match(cell, _):
    return cell.mentions(r"regexp_replace\('b\*'") and re.search("b|🙂", cell.inputs["s"])


def a_double_is_not_narrowed_beside_a_float(cell, _):
    return cell.mentions("^f32 [-+*/] f64$") and cell.value == eval(cell.case, dict(cell.inputs))


def nan_has_no_order_beside_a_decimal(cell, _):
    return (
        cell.value is False and cell.of_kind(Decimal) and any(map(math.isnan, cell.of_kind(float)))
    )


def a_float_has_its_shortest_digits(cell, flinks):
    return (cell.value, flinks) == ("5.0E-324", "4.9E-324")


def a_null_among_candidates_is_unknown(cell, _):
    return cell.mentions(r"in_\(.*null_of") and cell.value is None


#: Flink refuses a remainder of floats, and fails to give 0.05 a type.
ONLY_HERE = re.compile(r"f32 % |% f64|% 0\.5$|^lit\(Decimal\('0\.05")

#: Flink's type, which drops the time of day.
OTHER_TYPES = {"coalesce(dt, ts)": "DATE"}

DIFFERENCES = [
    a_double_is_not_narrowed_beside_a_float,
    nan_has_no_order_beside_a_decimal,
    a_float_has_its_shortest_digits,
    a_null_among_candidates_is_unknown,
    overflow_is_not_wrapped,
    malformed_text_is_null,
    times_before_1970_are_right,
    a_time_has_its_types_precision,
    a_day_starts_at_local_midnight,
    a_ceiling_is_the_least_start_that_is_not_earlier,
    months_backward_are_whole_months,
    padding_counts_characters,
    no_empty_match_follows_a_match,
]
