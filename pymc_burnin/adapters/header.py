"""The top of a text file: where its table starts, and how its rows are written."""

import csv
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

# Only the top of a file is looked at before it is accepted: this many lines besides the comments,
# or fewer if they are long.
TOP_LINES, LEAST_LINES, TOP_BYTES = 60, 6, 2**17
# Room for a row of a million numbers.
MAX_LINE_BYTES = 2**25
# MrBayes writes its one comment in brackets, and a spreadsheet may put a comment in quotes.
# A spreadsheet's errors, such as #DIV/0!, are no comments.
COMMENT = re.compile(r'[\s"\ufeff]*(#(?![A-Z/0]+[!?]|N/A)|\[(?i:ID):)')
BLANK = re.compile(r'[\s,;|"\ufeff]*')
# What is meant for a number, whether or not pandas can read it.
NUMERAL = re.compile(
    r"[-+−]?([.,]?\d[\d.,' \xa0]*(e[-+]?\d+)?|inf|infinity|nan)|n/?a|true|false", re.IGNORECASE
)


@dataclass(frozen=True)
class Header:
    separator: str
    decimal: str = "."
    names: tuple[str, ...] = ()  # empty if the file does not name its columns
    width: int = 0
    text: frozenset[int] = frozenset()  # the columns that hold no numbers
    line: str = ""  # as it is written, since a joined file repeats it
    top: tuple[str, ...] = ()  # every line before the first row

    def fields(self, line: str) -> list[str]:
        line = line.lstrip("\ufeff").rstrip("\r\n")
        if self.separator == " ":
            line = " ".join(line.split())
        reader = csv.reader([line], delimiter=self.separator, skipinitialspace=True)
        return [field.strip() for field in next(reader)]

    def filled(self, line: str) -> list[str]:
        """Return a line's fields, less the empty ones at its end."""
        fields = self.fields(line)
        while fields and not fields[-1]:
            fields.pop()
        return fields


def read_header(path: Path) -> Header:
    lines, content = _top(path)
    if not content:
        raise ValueError("It has no rows of numbers.")
    # Past any title and the header, and before a last row that may be cut short.
    typical = lines[content[2 * len(content) // 3]]
    header = Header(_separator(typical))
    rows = {number: header.filled(lines[number]) for number in content}
    numeric = [i for i, field in enumerate(header.filled(typical)) if NUMERAL.fullmatch(field)]
    if not numeric:
        raise ValueError("It has no rows of numbers: its format is not recognised, or it is empty.")

    def numerals(number: int) -> int:
        row = rows[number]
        return sum(bool(NUMERAL.fullmatch(row[i])) for i in numeric if i < len(row))

    width = len(header.filled(typical))
    first = next(number for number in content if 2 * numerals(number) >= len(numeric))
    above = [number for number in content if number < first]
    if not above and _is_header(rows[first], numeric):
        above = [first]
    if above:
        at = next((number for number in above if len(rows[number]) == width), above[-1])
        names = rows[at]
    else:  # Cobaya and numpy.savetxt write the header as a comment.
        at = max((n for n in range(first) if COMMENT.match(lines[n])), default=-1)
        names = header.filled(COMMENT.sub("", lines[at], count=1)) if at >= 0 else []
        if len(names) != width or any(map(NUMERAL.fullmatch, names)):
            at, names = -1, []
    if len(names) == width - 1 and typical.startswith('"'):  # R leaves its row names unnamed.
        names = ["", *names]
    if re.search("[\udc80-\udcff]", "".join(names)):
        raise ValueError(f"Line {at + 1} is not UTF-8 text. Save the file as UTF-8.")
    width, below = len(names) or width, [rows[n] for n in content if n > at][:LEAST_LINES]
    text = [
        column
        for column in range(width)
        if (cells := [row[column] for row in below if column < len(row) and row[column]])
        and not any(map(NUMERAL.fullmatch, cells))
    ]
    if text and not names:
        raise ValueError(
            "Its format is not recognised: it has text among its numbers, and no header."
        )
    # As R's read.csv2 and spreadsheets have it, decimal commas go with semicolons.
    commas = header.separator == ";" and any(
        "," in field and NUMERAL.fullmatch(field) for n in content if n > at for field in rows[n]
    )
    return replace(
        header,
        decimal="," if commas else ".",
        names=tuple(names),
        width=width,
        text=frozenset(text),
        line=lines[at].strip("\ufeff\r\n") if names else "",
        top=tuple(lines[: at + 1]),
    )


def _top(path: Path) -> tuple[list[str], list[int]]:
    """Return the first lines, and which of them are neither comments nor blank."""
    lines: list[str] = []
    content, size = [], 0
    # A comment may be in any encoding, since it is only ever copied.
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        for line in iter(partial(file.readline, MAX_LINE_BYTES), ""):
            if "\0" in line:
                raise ValueError(
                    "Its format is not recognised, and it is not UTF-8 text. If it is compressed, "
                    "unpack it; if it is a spreadsheet or UTF-16, save it as CSV in UTF-8."
                )
            if len(line) == MAX_LINE_BYTES:
                raise ValueError(f"Line {len(lines) + 1} is longer than the limit of 32 MB.")
            if not (COMMENT.match(line) or BLANK.fullmatch(line)):
                content.append(len(lines))
                size += len(line)
            lines.append(line)
            if len(content) >= (TOP_LINES if size < TOP_BYTES else LEAST_LINES):
                break
    return lines, content


def _separator(row: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    try:
        return sniffer.sniff(row.replace('"', "").strip(" \r\n")[:1000], "\t;|, ").delimiter
    except csv.Error:
        return ","  # There is one column.


def _is_header(row: list[str], numeric: list[int]) -> bool:
    """Recognise a header that is mostly numbers, as pandas writes for an array."""
    named = [row[i] for i in numeric if i < len(row) and row[i]]
    counted = len(named) > 1 and named == list(map(str, range(len(named))))
    return counted or row == ["", "0"] or not all(map(NUMERAL.fullmatch, named))
