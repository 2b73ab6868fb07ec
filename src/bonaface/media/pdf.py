"""The pictures in a PDF, as a reader sees them, at their own resolution."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import combinations, islice
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from PIL import Image

from bonaface.errors import InputError, TooLargeError
from bonaface.media.limits import MAX_PIXELS, check_size

MAX_PAGES = 10
MAX_PICTURES_PER_PAGE = 500

_SMALLEST_SIDE = 48
_MOST_LAYERED_PIXELS = MAX_PIXELS // 3
_GAP = 32
_HAIR = 0.02
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents.


class _Area(NamedTuple):
    """Part of a page in points, and how many pixels it has per point."""

    left: float
    bottom: float
    right: float
    top: float
    across: float
    down: float

    @property
    def size(self) -> tuple[int, int]:
        return round((self.right - self.left) * self.across), round((self.top - self.bottom) * self.down)

    def touches(self, other: _Area) -> bool:
        gap_across = max(self.left, other.left) - min(self.right, other.right)
        return max(gap_across, max(self.bottom, other.bottom) - min(self.top, other.top)) < 0.5


def pdf_photo(content: bytes) -> Image.Image:
    """Return the only picture, or all of them on one sheet, so that a face on any page is found."""
    if b"%%EOF" not in content.rstrip(b"\0")[-4096:]:
        raise InputError("The PDF is cut off: the end of the file is missing.")
    try:
        with _ONE_AT_A_TIME, closing(pdfium.PdfDocument(content)) as document:
            if len(document) > MAX_PAGES:
                raise TooLargeError(f"The PDF is too long: the limit is {MAX_PAGES} pages.")
            pages = [_flat_page(document, number) for number in range(len(document))]
            areas = [(page, area) for page in pages for area in _areas(page)]
            if sum(math.prod(area.size) for _, area in areas) > MAX_PIXELS:
                raise TooLargeError(f"The PDF is too large: the limit is {MAX_PIXELS // 10**6} megapixels.")
            pictures = [_render(page, area) for page, area in areas]
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError("The PDF needs a password. Save a copy without one.") from error
        raise InputError("The PDF is damaged.") from error
    if not pictures:
        raise InputError("The PDF holds no photo, only text or drawings.")
    return pictures[0] if len(pictures) == 1 else _sheet(pictures)


def _flat_page(document: Any, number: int) -> Any:
    """A photo in a form's field or stamp becomes part of the page, once the page is loaded again."""
    with closing(document[number]) as page:
        pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    return document[number]


def _areas(page: Any) -> list[_Area]:
    areas = list(islice(_picture_areas(page), MAX_PICTURES_PER_PAGE + 1))
    if len(areas) > MAX_PICTURES_PER_PAGE:
        raise TooLargeError(f"The PDF has more than the limit of {MAX_PICTURES_PER_PAGE} pictures on a page.")
    if any(first.touches(second) for first, second in combinations(areas, 2)):
        # Scanners store a page in strips or layers, which mean something only together.
        left, bottom, right, top, across, down = zip(*areas, strict=True)
        extent = (max(right) - min(left)) * (max(top) - min(bottom))
        density = min(max(map(min, across, down, strict=True)), math.sqrt(_MOST_LAYERED_PIXELS / extent))
        areas = [_Area(min(left), min(bottom), max(right), max(top), density, density)]
    return [area for area in areas if min(area.size) >= _SMALLEST_SIDE]


def _picture_areas(page: Any) -> Iterator[_Area]:
    visible = page.get_bbox()
    for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        width, height = picture.get_px_size()
        check_size(width, height)
        matrix, form = picture.get_matrix(), picture.container
        # A hair smaller, it cannot be rounded to a pixel more than it has, which would blur it.
        x, y = _HAIR / width, _HAIR / height
        picture.set_matrix(pdfium.PdfMatrix(1 - 2 * x, 0, 0, 1 - 2 * y, x, y).multiply(matrix))
        while form is not None:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        left, bottom, right, top = matrix.on_rect(0, 0, 1, 1)
        box = (max(left, visible[0]), max(bottom, visible[1]), min(right, visible[2]), min(top, visible[3]))
        sides = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
        if box[0] < box[2] and box[1] < box[3] and min(sides) > 0:
            densities = width / sides[0], height / sides[1]
            yield _Area(*box, *(densities if abs(matrix.a) >= abs(matrix.b) else densities[::-1]))


def _render(page: Any, area: _Area) -> Image.Image:
    """Drawing the page, unlike extracting the picture, honours rotation, masks and whatever covers it."""
    width, height = area.size if page.get_rotation() % 180 == 0 else area.size[::-1]
    check_size(width, height)
    page.set_mediabox(*area[:4])
    page.set_cropbox(*area[:4])
    with closing(pdfium.PdfBitmap.new_native(width, height, pdfium.raw.FPDFBitmap_BGR)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        pdfium.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, 0)
        picture: Image.Image = bitmap.to_pil()
    return picture


def _sheet(pictures: list[Image.Image]) -> Image.Image:
    """Lay the pictures out in rows, on a sheet that is roughly square."""
    pictures.sort(key=lambda picture: -picture.height)
    row_width = math.sqrt(sum(picture.width * picture.height for picture in pictures))
    places, x, y, width, height = [], 0, 0, 0, 0
    for picture in pictures:
        if x > row_width:
            x, y = 0, height + _GAP
        places.append((x, y))
        width, height = max(width, x + picture.width), max(height, y + picture.height)
        x += picture.width + _GAP
    check_size(width, height)
    sheet = Image.new("RGB", (width, height), "white")
    for picture, place in zip(pictures, places, strict=True):
        sheet.paste(picture, place)
    return sheet
