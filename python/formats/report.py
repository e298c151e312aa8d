"""What a conversion left out or changed, counted for its summary."""

from collections import Counter

# Keys are plural phrases that read well after a number: "call ids left out", "orphan results kept".
Report = Counter[str]
