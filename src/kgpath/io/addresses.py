"""The addresses of stores."""

import re


def is_address(data: object) -> bool:
    return isinstance(data, str) and data.lower().startswith(("http://", "https://"))


def without_password(url: str) -> str:
    """The address as it may be shown and stored."""
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)
