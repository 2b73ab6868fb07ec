"""The languages of the applicant's page. Each but English is a gettext catalogue in `locales`."""

import re
from functools import cache
from io import BytesIO
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import NullTranslations, Translations

LOCALES = Path(__file__).with_name("locales")
LANGUAGES = ("en", *sorted(file.stem for file in LOCALES.glob("*.po")))

_WISH = re.compile(r"\s*([a-z]{2,3})(?:-[a-z0-9-]+)?\s*(?:;\s*q=([01](?:\.[0-9]*)?))?\s*")


def language_for(accepted: str) -> str:
    """The language that an `Accept-Language` header prefers among ours, whatever its region."""
    wishes = filter(None, map(_WISH.fullmatch, accepted.lower().split(",")))
    ours = [(float(wish[2] or 1), wish[1]) for wish in wishes if wish[1] in LANGUAGES]
    return max([(0.0, "en"), *ours], key=lambda wish: wish[0])[1]


@cache
def translations(language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    compiled = BytesIO()
    with (LOCALES / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return Translations(compiled)
