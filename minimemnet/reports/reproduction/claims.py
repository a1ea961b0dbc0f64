"""State the paper's claims as conditions that an interval can meet, contradict or leave open."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from minimemnet.backend import Array
from minimemnet.reports.bootstrap import Interval, interval
from minimemnet.reports.reproduction.evidence import Evidence

FLAT = 10  # points of attention above an even share; the paper's best window has 1.6 in all
NEARLY = 3  # points of exact match; the paper's five gaps run from -0.3 to 2.9


@dataclass(frozen=True)
class Condition:
    measure: str
    statistic: Callable[[Evidence], Array]
    side: Literal["above", "below"] = "above"
    limit: float = 0

    def verdict(self, found: Interval | None) -> str:
        if found is None or found.low is None or found.high is None:
            return "unclear"
        if found.low <= self.limit <= found.high:
            return "unclear"
        return "holds" if (found.low > self.limit) == (self.side == "above") else "fails"


@dataclass(frozen=True)
class Claim:
    text: str
    rows: Sequence[str]  # that it needs
    conditions: Sequence[Condition]
    made_on: str = "CliCR"  # the data on which the paper makes it


def _gain(row: str, other: str, **limits: Any) -> Condition:
    return Condition(f"`{row}` − `{other}`", lambda evidence: evidence.gain(row, other), **limits)


def _beats(text: str, row: str, other: str, made_on: str = "CliCR") -> Claim:
    return Claim(text, (row, other), [_gain(row, other)], made_on)


def _half_the_gap_closes(evidence: Evidence) -> Array:
    on_seen = evidence.gain("max-freq", "vanilla", evidence.seen)
    return on_seen - evidence.gain("max-freq", "vanilla") / 2


def _gain_on_seen(evidence: Evidence) -> Array:
    return evidence.em("vanilla", evidence.seen) - evidence.em("vanilla")


_ATTENTION_AND_REMEDIES = [
    Claim(
        "Attention is flat",
        ("anonymized",),
        [
            Condition(
                "in `anonymized`, the best window's share − an even share",
                lambda evidence: evidence.peak_above_even("anonymized"),
                "below",
                FLAT,
            )
        ],
    ),
    _beats("The pointer helps", "pointer", "vanilla"),
    _beats("Anonymization helps", "anonymized", "vanilla"),
    _beats("The attention feature helps", "attention-feat", "anonymized"),
]
_QUERY_ONLY = Claim(
    "Query-only nearly matches the MemNet",
    ("vanilla", "query-only"),
    [_gain("vanilla", "query-only", side="below", limit=NEARLY)],
    made_on="both",
)

CLAIMS = [
    _beats("Vanilla loses to max-freq", "max-freq", "vanilla"),
    Claim(
        "Unseen answers explain at least half of max-freq's lead",
        ("max-freq", "vanilla"),
        [
            _gain("max-freq", "vanilla"),
            Condition(
                "(max-freq's lead on seen answers) − (half its lead on all answers)",
                _half_the_gap_closes,
                "below",
            ),
        ],
    ),
    *_ATTENTION_AND_REMEDIES,
    _beats("Ten candidates inflate the score", "vanilla-ten-candidates", "vanilla"),
    _QUERY_ONLY,
]
# §4 says that on CBT the same network seems to work, and why. CBT always has ten candidates.
CBT_CLAIMS = [
    _beats("Vanilla beats max-freq", "vanilla", "max-freq", made_on="CBT"),
    _QUERY_ONLY,
    Claim(
        "Unseen answers lower the score",
        ("vanilla",),
        [Condition("`vanilla` on seen answers − on all", _gain_on_seen)],
        made_on="CBT",
    ),
    *_ATTENTION_AND_REMEDIES,
]


def judge(evidence: Evidence, claims: Sequence[Claim] = CLAIMS) -> list[dict[str, Any]]:
    """Judge every claim whose rows were run. It holds only if all its conditions do."""
    return [_judge(claim, evidence) for claim in claims if set(claim.rows) <= evidence.runs.keys()]


def _judge(claim: Claim, evidence: Evidence) -> dict[str, Any]:
    conditions = []
    for condition in claim.conditions:
        found = interval(condition.statistic(evidence))
        conditions.append(
            {
                "measure": condition.measure,
                "side": condition.side,
                "limit": condition.limit,
                "interval": found and asdict(found),
                "verdict": condition.verdict(found),
            }
        )
    verdicts = {condition["verdict"] for condition in conditions}
    verdict = next(worst for worst in ("fails", "unclear", "holds") if worst in verdicts)
    return {
        "claim": claim.text,
        "made_on": claim.made_on,
        "verdict": verdict,
        "conditions": conditions,
    }
