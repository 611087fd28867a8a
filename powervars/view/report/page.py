"""The document around the sections."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from powervars.view.report.font import font_face
from powervars.view.report.markup import Html, tag

_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; font-src data:; img-src data:\">"
)


def page(
    title: str, summary: str, highlights: Mapping[str, str], sections: Mapping[str, Sequence[Html]]
) -> str:
    anchors = {name: name.lower().replace(" ", "-") for name in sections}
    cards = (tag("div", tag("dt", name), tag("dd", value)) for name, value in highlights.items())
    links = (tag("li", tag("a", name, href=f"#{anchor}")) for name, anchor in anchors.items())
    header = tag(
        "header", tag("h1", title), tag("p", summary), tag("dl", *cards), tag("nav", tag("ol", *links))
    )
    main = (tag("section", tag("h2", name), *blocks, id=anchors[name]) for name, blocks in sections.items())
    footer = tag("footer", "Made with powervars. Equations and transfer functions are in SI units.")
    body = tag("body", header, tag("main", *main), footer)
    style = Html(font_face(body) + files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"
