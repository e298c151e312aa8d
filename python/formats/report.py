"""What a conversion left out or changed, counted for its summary."""

from collections import Counter

# Keys are plural phrases that read well after a number: "call ids left out", "orphan results kept".
Report = Counter[str]


def tally(report: Report | None, phrase: str, number: int = 1) -> None:
    """Counts, if anyone asked for a report and there is something to count."""
    if report is not None and number:
        report[phrase] += number
