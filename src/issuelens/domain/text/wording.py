"""Counts, shares and long texts, as people are shown them."""


def percent(share: float) -> str:
    """Rounded down, so that nothing looks surer than it is."""
    return f"{int(100 * share + 1e-9)}%"


def chance(probability: float) -> str:
    """An estimate is never certain, either way."""
    return "<1%" if probability < 0.01 else percent(min(probability, 0.99))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, with an ellipsis if any were cut."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
