"""Tells a caption from other text, and reads its label."""

import re
import unicodedata

_HEAD = re.compile(
    r"""[◂◀▸▶►◄■▪•\s]*
    (?:(?P<extra>supp(?:l(?:ement(?:ary|al)?)?)?\.?|supporting(?:\ information)?|si|online)\s*
      |(?P<series>extended\ data|appendix)\s*)?
    (?P<noun>f\ ?i\ ?g(?:\ ?u\ ?r\ ?e|\.)?|scheme)\s*
    (?P<prefix>(?-i:S|EV|E|A))?[\s.-]?(?P<number>\d{1,2}(?:\.\d{1,2}(?=[.:]?(?:\s|$)))?)(?!\d)
    (?:\s*[—–-]\s*figure\ supplement\s*(?P<supplement>\d+)|(?P<letter>[a-z])(?=\s*$|[.:]))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A title follows a stop or a bar, or begins as a sentence does: with a capital, a name such as
# "p53" or "mTOR", or a panel's letter. "Figure 2 shows" and "Figure 2, B and C" are no captions.
# One publisher's dash reads as "e".
_TITLE = re.compile(
    r"\s*$|\s*[.:|](?![\d)\],;])|\s*[—–-]\s*[^\W\d]|\s+[(\[]?[a-zα-ω-]*[A-Z\d]|\s+[ae]\)?\s+\w*[A-Z]"
    r"|\s*\((?:a\)|cont|see\ |legend)|\s+cont"
)
_PART = re.compile(r"\s*[—–-]\s*(?:source|video|animation)|\s+[A-Z](?:[,)]|\sand\s)", re.IGNORECASE)
_NUMBER_FIRST = re.compile(r"^(S\d+) Fig\b")
_TABLE = re.compile(r"(?:supplement\w+\s+)?(?:table|box)\s*S?[\dIVX]+\b", re.IGNORECASE)
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
# "(C)", "C)", "(C–F)" or "(C and D)", but not "37 °C)".
_PANEL = re.compile(r"(?<![\w°/-])([A-Za-z])(?=(?:(?:[–-]|,\s?|\sand\s)[A-Za-z])*\))")
_WORD = re.compile(r"\b[a-z]{2,}\b")


def label_of(text: str) -> str | None:
    """The label with which a caption or a heading begins, in one spelling. None for other text.

    "FIG. 4." gives "Figure 4", and "Supplementary Fig. 2 |" gives "Figure S2".
    """
    text = _NUMBER_FIRST.sub(r"Figure \1", unicodedata.normalize("NFKC", text))
    if not (head := _HEAD.match(text)):
        return None
    if not _TITLE.match(text, head.end()) or _PART.match(text, head.end()):
        return None
    noun = "Scheme" if head["noun"].lower() == "scheme" else "Figure"
    name = (head["prefix"] or ("S" if head["extra"] else "")) + head["number"]
    label = f"{(head['series'] or '').title()} {noun} {name}{head['letter'] or ''}".lstrip()
    return f"{label}—figure supplement {head['supplement']}" if head["supplement"] else label


def heads_a_table(text: str) -> bool:
    return bool(_TABLE.match(text))


def letter_of(text: str) -> str | None:
    """The letter that is all of a text such as "B", "b." or "(b)"."""
    found = _LETTER.fullmatch(text.strip())
    return found[1] if found else None


def panels_named(caption: str) -> set[str]:
    """The letters of the panels that a caption describes."""
    return set(_PANEL.findall(caption))


def plain_words(text: str) -> int:
    """The number of words in lower case. Sentences have many, and a figure's lettering few."""
    return len(_WORD.findall(text))
