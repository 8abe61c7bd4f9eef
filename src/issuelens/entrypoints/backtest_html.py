"""A backtest as HTML with inline SVG: no script, no style attribute, nothing fetched."""

from functools import cache
from html import escape
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from issuelens.domain.history.backtest import Backtest, Curve, LabelRecord, Measure
from issuelens.domain.text.wording import counted

HEADINGS = ("Measure", "Result", "Out of", "Baseline")
METHOD = (
    "This is triage with no model and no owner files; your rules are scored apart. "
    'A "likely" range holds the true rate 19 times in 20, if new issues are like these.'
)
_SIDE, _LEFT, _TOP = 200, 48, 28


def cells_of(measure: Measure) -> tuple[str, str, str, str]:
    baseline = "" if measure.baseline is None else f"{measure.baseline:.3f} {measure.baseline_name}"
    result = "too few" if measure.value is None else f"{measure.value:.3f}"
    return measure.name, result, f"{measure.out_of:,}", baseline


def summary_of(record: LabelRecord) -> str:
    rate = record.written
    matched = str(rate) if rate.is_telling else f"{rate.matched} of {rate.out_of}"
    parts = [f"matched {matched}"] if rate.out_of else []
    if record.on_bare_issues:
        parts.append(f"{'also ' * bool(parts)}set on {counted(record.on_bare_issues, 'issue')} that people left bare")
    return "; ".join([*parts, f"people used it on {counted(record.used_by_people, 'issue')}."])


def backtest_page(backtest: Backtest) -> str:
    """One file, with the style of the server's pages in it."""
    static = files("issuelens") / "entrypoints/http/pages/static"
    style = "".join((static / name).read_text(encoding="utf-8") for name in ("site.css", "backtest.css"))
    title = escape(f"Backtest of {backtest.repository}")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{style}</style>"
        f'<main class="report backtest"><h1>{title}</h1>{backtest_fragment(backtest)}</main></html>\n'
    )


def backtest_fragment(backtest: Backtest) -> str:
    return _template().render(
        backtest=backtest,
        method=METHOD,
        headings=HEADINGS,
        measures=map(cells_of, backtest.measures),
        plots=[Markup(_plot(curve)) for curve in backtest.curves if curve.points],
        counted=counted,
        summary_of=summary_of,
    )


@cache
def _template() -> Template:
    templates = Environment(
        loader=PackageLoader("issuelens"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("backtest.html")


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
