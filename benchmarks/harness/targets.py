"""The goals that tailrace's medians are held against. Every metric is better when lower."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.harness.contender import Result

BEST_PEER = "the best peer"

Rivals = Mapping[str, tuple[str, Result]]
"""What a target may name, and the contender and medians that it stands for."""


@dataclass(frozen=True)
class Verdict:
    what: str
    value: float
    target: str
    met: bool


@dataclass(frozen=True)
class Ratio:
    """The rival's figure divided by ours."""

    metric: str
    rival: str
    at_least: float

    def judge(self, ours: Result, rivals: Rivals) -> Verdict | None:
        if self.rival not in rivals:
            return None
        name, theirs = rivals[self.rival]
        ratio = theirs[self.metric] / ours[self.metric]
        what = f"{self.metric} of {name} / ours"
        return Verdict(what, ratio, f"at least {self.at_least}", ratio >= self.at_least)


@dataclass(frozen=True)
class Ceiling:
    metric: str
    under: float

    def judge(self, ours: Result, _: Rivals) -> Verdict:
        value = ours[self.metric]
        return Verdict(self.metric, value, f"under {self.under}", value < self.under)


Target = Ratio | Ceiling
