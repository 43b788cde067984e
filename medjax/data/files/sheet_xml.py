"""What a workbook's XML says of how a sheet looks, and calamine does not pass on."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col) ([^<>]*hidden=["'](?:1|true)["'][^<>]*)>""")
_PLACE = re.compile(rb"""\b(r|min|max)=["'](\d{1,9})["']""")
_MOST_COLUMNS = 2**14


def is_ods(content: bytes) -> bool:
    return _holds(content, "content.xml")


def merged_in_ods(content: bytes, sheet: str) -> Iterator[tuple[int, int, int]]:
    """Each merged cell's first and last row and its first column, from 0."""
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    if b"number-rows-spanned" not in document:
        return
    tables = ElementTree.fromstring(document).iter(f"{_ODS}table")
    top = 0
    for row in next(x for x in tables if x.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield top, top + height - 1, left
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def hidden_in_xlsx(content: bytes, sheet: str) -> tuple[set[int], set[int]]:
    """The hidden rows and the hidden columns, from 1. Other formats give none."""
    rows, columns = set[int](), set[int]()
    if not _holds(content, "xl/workbook.xml"):
        return rows, columns
    book = zipfile.ZipFile(io.BytesIO(content))
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    document = book.read(posixpath.normpath(posixpath.join("/xl", target))[1:])
    for kind, attributes in _HIDDEN.findall(document) if b"hidden=" in document else ():
        places = {name: int(value) for name, value in _PLACE.findall(attributes)}
        if kind == b"row":
            rows.add(places.get(b"r", 0))
        else:
            columns.update(range(places[b"min"], min(places[b"max"], _MOST_COLUMNS) + 1))
    return rows, columns


def _holds(content: bytes, member: str) -> bool:
    return zipfile.is_zipfile(file := io.BytesIO(content)) and zipfile.Path(file, member).exists()
