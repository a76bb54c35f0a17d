"""When two spellings are one name: they differ only in case, spacing or a namespace."""

import re
import unicodedata

# A hyphen joins words only inside a name, and never two numbers: -5, A- and 1-2 keep theirs.
_SPACING = re.compile(r"[\s_]+|(?<=[^\W\d_])-(?=[^\W_])|(?<=\d)-(?=[^\W\d_])")

# Namespaces are written in lower case, which tells them from the titles Re:Zero and .../resource/AC/DC.
_NAMESPACE = re.compile(
    r"""
    [a-z][a-z0-9+.-]*://[^\s\#]*\#                       # http://www.w3.org/2002/07/owl#
    | [a-z][a-z0-9+.-]*://[^\s/]*/(?:[a-z0-9][^\s/]*/)*  # http://www.wikidata.org/entity/
    | [a-z][a-z0-9_.-]*:(?=[^\W_]\S*$)                   # wd:
    """,
    re.VERBOSE,
)
_FREEBASE = re.compile(r"(?:/[a-z0-9_]+\.?){2,}")


def normalized(name: str) -> str:
    """The name without its case and spacing. Numbers stay apart, so "1 2" is not "12"."""
    name = unicodedata.normalize("NFC", name.casefold())

    def kept(gap: re.Match[str]) -> str:
        before = name[gap.start() - 1 : gap.start()]
        after = name[gap.end() : gap.end() + 1]
        return " " if before.isdigit() and after.isdigit() else ""

    return _SPACING.sub(kept, name)


def local_names(key: str) -> list[str]:
    """What is left of an identifier without its namespace, if it has one. Those of Freebase nest."""
    if _FREEBASE.fullmatch(key):
        return [key[slash.end() :] for slash in re.finditer("/", key)]
    namespace = _NAMESPACE.match(key)
    return [key[namespace.end() :]] if namespace else []
