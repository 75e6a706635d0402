"""The `paper` normaliser: Christodoulou's (2023) text steps, offline and in linear time.

Its packages are imported on first use, so a model with the `light` normaliser loads without them.
"""

import html
import re
from html.entities import html5

TAGS = ("<hashtag>", "</hashtag>", "<allcaps>", "</allcaps>")

_BLOCK = "blockquote|br|div|h[1-6]|hr|img|li|ol|p|pre|ul"
_INLINE = "a|b|code|del|em|i|span|strong|sub|sup|u"
_VALUE = re.compile(r""""[^"<>]*"|'[^'<>]*'""")
_ATTRIBUTE = rf"\s+(?:alt|class|href|id|rel|src|style|target|title)=(?:{_VALUE.pattern})"
# Only well-known names are markup. An HTML parser would delete any sentence put in angle brackets.
_ELEMENT = re.compile(rf"<(/?)(?:({_BLOCK})|({_INLINE}))((?:{_ATTRIBUTE})*)\s*/?>", re.I | re.A)
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")  # bounded, because int() refuses thousands of digits
_LINK = re.compile(r"""(?:https?://|\bwww\.)\w[^\s<>"()\[\]]*(?<![.,;:!?'])""", re.I)
_NAME = re.compile(r"(?<![\w@])@\w+|(?<![\w/])/?u/[\w-]+")
_PLACEHOLDER = re.compile(r"\[(?:url|user)\]", re.I)
_AMPERSAND = re.compile(r"&(?:amp\b;?)*")
_APOSTROPHE = re.compile("[`´‘’ʼ′]")
_MARKS = re.compile(r"([!?.])\1{3,}")


def normalise(text: str) -> str:
    """A post as lower-case ASCII tokens with one space between them."""
    from .paper_words import tokenise

    return " ".join(tokenise(clean(text)))


def clean(text: str) -> str:
    """The steps that come before ekphrasis. The result is printable ASCII and keeps its capitals."""
    from .paper_words import to_ascii

    text = _ENTITY.sub(_unescape, _strip_html(text))
    text = to_ascii(_APOSTROPHE.sub("'", text))
    text = _NAME.sub("[user]", _LINK.sub("[url]", text))
    text = _PLACEHOLDER.sub(lambda placeholder: f" {placeholder[0].lower()} ", text)
    text = _MARKS.sub(r"\1\1\1", _AMPERSAND.sub(" and ", text))
    return " ".join(text.split())


def _strip_html(text: str) -> str:
    """Drops tags, but keeps their attributes' values, where words could hide."""
    closed = {inline.lower() for slash, _, inline, _ in _ELEMENT.findall(text) if slash}

    def strip(tag: re.Match[str]) -> str:
        _, block, inline, attributes = tag.groups()
        if inline and inline.lower() not in closed:
            return tag[0]  # the user's own letters, as in "<i> see <u>"
        values = "".join(f" {value[1:-1]} " for value in _VALUE.findall(attributes))
        return f" {values}" if block else values

    return _ELEMENT.sub(strip, text)


def _unescape(entity: re.Match[str]) -> str:
    # html.unescape would also read the start of an unknown name: "&nothing;" would lose its "not".
    name = entity[1]
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, entity[0])
