"""An email's HTML, from Markdown. Styles are inline, since mail programs drop style sheets."""

from html import escape

from issuelens.domain.text.rendering import Renderer

_CELL = "border:1px solid #d1d9e0;padding:4px 8px"
_STYLES = {
    "a": "color:#0969da",
    "blockquote": "margin:0;padding-left:12px;border-left:3px solid #d1d9e0",
    "code": "font-family:Consolas,monospace;background:#f6f8fa",
    "h2": "font-size:16px;border-bottom:1px solid #d1d9e0",
    "li": "margin:6px 0",
    "table": "border-collapse:collapse",
    "td": _CELL,
    "th": _CELL,
}
_PAGE = """\
<div style="font-family:'Segoe UI',Arial,sans-serif;font-size:14px;line-height:1.5;color:#1f2328;max-width:720px">
<h1 style="font-size:20px">{title}</h1>
{content}<p style="color:#59636e;font-size:12px">Sent by IssueLens.</p>
</div>"""


def email_html(title: str, markdown: str) -> str:
    renderer = Renderer({tag: f'style="{style}"' for tag, style in _STYLES.items()})
    return _PAGE.format(title=escape(title), content=renderer.render(markdown))
