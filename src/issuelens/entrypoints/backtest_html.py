"""A backtest as HTML with inline SVG: no script, no style attribute, nothing fetched."""

from collections.abc import Iterable, Sequence
from html import escape

from issuelens.domain.history.backtest import Backtest, Curve, Measure

HEADINGS = ("Measure", "Result", "Out of", "Baseline")
_SIDE, _LEFT, _TOP = 200, 48, 28
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin-bottom: 1.5rem }
th, td { padding: .25rem 1rem .25rem 0; text-align: left; border-bottom: 1px solid #8884; overflow-wrap: anywhere }
"""


def cells_of(measure: Measure) -> tuple[str, str, str, str]:
    baseline = "" if measure.baseline is None else f"{measure.baseline:.3f} {measure.baseline_name}"
    return measure.name, "n/a" if measure.value is None else f"{measure.value:.3f}", f"{measure.out_of:,}", baseline


def backtest_page(backtest: Backtest) -> str:
    title = escape(f"Backtest of {backtest.repository}")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style>"
        f"<main><h1>{title}</h1>{backtest_fragment(backtest)}</main></html>\n"
    )


def backtest_fragment(backtest: Backtest) -> str:
    misses = [(f"#{miss.number} {miss.title}", miss.predicted, miss.actual) for miss in backtest.misses]
    parts = [
        f"<p>{backtest.issues:,} issues, replayed in time order on {backtest.at:%Y-%m-%d}.</p>",
        _table(HEADINGS, map(cells_of, backtest.measures)),
        "<h2>Precision and coverage</h2>",
        "<p>Each dot is a threshold on the probability. With no model, IssueLens acts from the ringed one.</p>",
        *(_plot(curve) for curve in backtest.curves if curve.points),
        "<h2>Worst misses</h2>",
        _table(("Issue", "Predicted", "What people did"), misses) if misses else "<p>None.</p>",
    ]
    return "\n".join(parts)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f'<th scope="col">{each}</th>' for each in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _plot(curve: Curve) -> str:
    def x(coverage: float) -> int:
        return round(_LEFT + _SIDE * coverage)

    def y(precision: float) -> int:
        return round(_TOP + _SIDE * (1 - precision))

    line = " ".join(f"{x(point.coverage)},{y(point.precision)}" for point in curve.points)
    shapes = [
        f'<text x="{_LEFT}" y="16" font-weight="bold" font-size="14">{escape(curve.title)}</text>',
        f'<text x="{x(0.5)}" y="{y(0) + 34}" text-anchor="middle">coverage</text>',
        f'<text transform="translate(12 {y(0.5)}) rotate(-90)" text-anchor="middle">precision</text>',
        f'<polyline points="{line}" fill="none" stroke="currentColor" stroke-width="1.5"/>',
    ]
    for tick in (0, 0.25, 0.5, 0.75, 1):
        shapes += [
            f'<path d="M{x(0)} {y(tick)}H{x(1)}M{x(tick)} {y(0)}V{y(1)}" stroke="currentColor" opacity=".15"/>',
            f'<text x="{x(tick)}" y="{y(0) + 16}" text-anchor="middle">{tick:g}</text>',
            f'<text x="{x(0) - 6}" y="{y(tick) + 4}" text-anchor="end">{tick:g}</text>',
        ]
    for point in curve.points:
        centre = f'cx="{x(point.coverage)}" cy="{y(point.precision)}"'
        hint = f"From {point.threshold:.2f}: precision {point.precision:.2f}, coverage {point.coverage:.2f}"
        shapes.append(f'<circle {centre} r="2.5"><title>{hint}</title></circle>')
        if point.threshold == curve.acts_from:
            shapes.append(f'<circle {centre} r="7" fill="none" stroke="currentColor"/>')
    return (
        f'<svg role="img" aria-label="{escape(curve.title)}: precision against coverage" width="270" height="270" '
        f'viewBox="0 0 270 270" fill="currentColor" font-size="11">{"".join(shapes)}</svg>'
    )
