"""Finding, among the installed fonts, one for every character of a PDF."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from fontTools.ttLib import TTFont, TTLibError  # type: ignore[import-untyped]
from fpdf import FPDF

from execution.tables.errors import TableError

_MAIN_FONTS = {"NotoSans-Regular.ttf": "NotoSans-Bold.ttf", "DejaVuSans.ttf": "DejaVuSans-Bold.ttf"}
# Below this, no script needs its letters joined or reordered.
_FIRST_SHAPED = "\u0590"


class Typeface:
    """Measures and draws text. A character that no font has is spelled as its code, and listed in `missing`."""

    def __init__(self, pdf: FPDF, characters: set[str]) -> None:
        self._pdf = pdf
        self._family: dict[str, str] = {}
        self._widths: dict[str, float] = {}
        installed = _installed_fonts()
        regular, bold = _main_font(installed)
        self._add("main", regular, _letter_widths(regular))
        pdf.add_font("main", "B", bold)
        wanted = {letter for letter in characters if letter not in self._widths and letter != "\n"}
        fallbacks = self._add_fallbacks(wanted, installed)
        pdf.set_fallback_fonts(["main", *fallbacks], exact_match=False)
        self._unshaped = {
            letter
            for letter, family in self._family.items()
            if family == "main" and _stands_alone(letter) and letter in characters
        }
        absent = wanted - self._widths.keys()
        invisible = {letter for letter in absent if _is_invisible(letter)}
        self.missing = sorted(absent - invisible)
        self._spelling = {ord(letter): f"[U+{ord(letter):04X}]" for letter in self.missing}
        self._spelling |= {ord(letter): "" for letter in invisible}

    def spell(self, text: str) -> str:
        return text.translate(self._spelling) if self._spelling else text

    def width(self, text: str) -> float:
        """The width in ems of one line that has been through `spell`."""
        return sum(map(self._widths.__getitem__, text))

    def draw(self, x: float, y: float, text: str, size: float, bold: bool = False) -> None:
        """Draws one line. `y` is its baseline."""
        pdf = self._pdf
        if text.isascii() or self._unshaped.issuperset(text):
            pdf.set_font("main", "B" if bold else "", size)
            pdf.text(x, y, text)
            return
        family = next((self._family[letter] for letter in text if self._family[letter] != "main"), "main")
        pdf.set_font(family, "B" if bold and family == "main" else "", size)
        pdf.set_text_shaping(True)
        pdf.set_xy(x, y - 0.8 * size)
        pdf.cell(h=size, text=text)
        pdf.set_text_shaping(False)

    def _add_fallbacks(self, wanted: set[str], installed: list[Path]) -> list[str]:
        families: list[str] = []
        lacking = {letter for letter in wanted if not _is_invisible(letter)}
        for path in installed:
            if not lacking:
                break
            widths = _letter_widths(path, lacking)
            if widths:
                families.append(f"fallback{len(families)}")
                self._add(families[-1], path, _letter_widths(path, wanted))
                lacking -= widths.keys()
        return families

    def _add(self, family: str, path: Path, widths: dict[str, float]) -> None:
        self._pdf.add_font(family, "", path)
        self._widths = widths | self._widths
        self._family = dict.fromkeys(widths, family) | self._family


def font_folders() -> list[Path]:
    shared = platformdirs.site_data_dir(multipath=True).split(os.pathsep)
    return [Path(folder, "fonts") for folder in (*shared, platformdirs.user_data_dir())]


def _installed_fonts() -> list[Path]:
    paths = (path for folder in font_folders() for path in folder.rglob("*"))
    return sorted((path for path in paths if path.suffix.lower() in (".ttf", ".otf", ".ttc")), key=_preference)


def _preference(path: Path) -> tuple[bool, bool, bool, str]:
    name = path.stem
    styled = any(word in name for word in ("Bold", "Italic", "Oblique", "Light", "Thin", "Black", "Mono"))
    return styled, name != "DejaVuSans", "Sans" not in name, name


def _main_font(installed: list[Path]) -> tuple[Path, Path]:
    by_name = {path.name: path for path in installed}
    for regular, bold in _MAIN_FONTS.items():
        if regular in by_name:
            return by_name[regular], by_name.get(bold, by_name[regular])
    raise TableError(
        "A PDF needs the font Noto Sans or DejaVu Sans, and neither is installed. "
        "On Debian and Ubuntu, install fonts-noto-core and fonts-dejavu-core."
    )


def _letter_widths(path: Path, letters: Iterable[str] | None = None) -> dict[str, float]:
    """The width in ems of those letters that the font has, or of all that it has."""
    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            glyphs = font.getBestCmap() or {}
            codes = glyphs.keys() if letters is None else glyphs.keys() & map(ord, letters)
            return {chr(code): font["hmtx"][glyphs[code]][0] / font["head"].unitsPerEm for code in codes}
    except (OSError, TTLibError):
        return {}


def _stands_alone(letter: str) -> bool:
    category = unicodedata.category(letter)
    return category[0] not in "MC" and (letter < _FIRST_SHAPED or category[0] in "PSZ")


def _is_invisible(letter: str) -> bool:
    return unicodedata.category(letter) == "Cf" or "\ufe00" <= letter <= "\ufe0f"
