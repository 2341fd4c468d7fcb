"""The one reader of text tables. pandas parses the rows; this keeps track of their lines."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pymc_burnin.adapters.header import BLANK, COMMENT, Header, read_header
from pymc_burnin.adapters.threads import in_threads
from pymc_burnin.estimation.columns import Array

# A text file is held in memory as numbers, which take about as much room as it does.
MAX_TEXT_BYTES = 2**33
# Blocks are parsed side by side. pandas pays for each column of each, so wide ones are larger.
BLOCK_BYTES, BLOCK_BYTES_A_COLUMN, MAX_BLOCK_BYTES = 2**22, 2**14, 2**27
# Line ends are counted in pieces that stay in cache.
COUNTED_BYTES = 2**18
# An unfinished last line is compared with this many before it, if there are enough to go by.
COMPARED_LINES, LEAST_COMPARED = 200, 20


@dataclass(frozen=True)
class Table:
    """`frame` is indexed by line number, from 1. Without a header its columns are 0, 1, ..."""

    path: Path
    frame: pd.DataFrame
    named: bool
    comments: dict[int, str]
    headers: list[int]  # the lines where the header comes again
    notes: list[str]

    @property
    def part(self) -> Array:
        """For each row, how often the header has come again before it."""
        return np.searchsorted(self.headers, np.asarray(self.frame.index, dtype=int))


@dataclass
class _Block:
    """Line numbers count from 0 within the block."""

    values: Array = field(default_factory=lambda: np.empty((0, 0)))
    text: pd.DataFrame = field(default_factory=pd.DataFrame)
    rows: Array = field(default_factory=lambda: np.arange(0))
    lines: int = 0
    comments: dict[int, str] = field(default_factory=dict)
    headers: list[int] = field(default_factory=list)
    cut_short: bool = False
    fault: tuple[int, str] | None = None


def read_table(path: Path) -> Table:
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise ValueError(f"It has {size / 2**30:.1f} GB, and the limit for a text file is 8 GB.")
    header = read_header(path)
    comments = {n: line for n, line in enumerate(header.top, 1) if COMMENT.match(line)}
    numeric = [column for column in range(header.width) if column not in header.text]
    # Blocks are copied in as they come, since joining them at the end would double the memory.
    values = np.empty((len(numeric), min(_most_lines(path, size), size // header.width + 1)))
    rows, texts, headers, notes, start, filled = [], [], [], [], len(header.top) + 1, 0
    for block in in_threads(_blocks(path, size, header)):
        if block.fault:
            raise ValueError(f"Line {start + block.fault[0]} {block.fault[1]}")
        comments |= {start + n: line for n, line in block.comments.items()}
        headers += [start + n for n in block.headers]
        notes += [f"The last row of '{path.name}' is cut short, and is left out."] * block.cut_short
        if block.rows.size:
            values[:, filled : (filled := filled + block.rows.size)] = block.values
            rows.append(start + block.rows)
            texts.append(block.text)
        start += block.lines
    if not rows:
        raise ValueError("It has no rows of numbers.")
    lines = pd.Index(np.concatenate(rows), name="line")
    frame = pd.DataFrame(values[:, :filled].T, lines, numeric, copy=False)
    if header.text:
        frame = pd.concat([frame, pd.concat(texts).set_axis(lines)], axis=1).sort_index(axis=1)
    frame.columns = list(header.names) or frame.columns
    return Table(path, frame, bool(header.names), comments, headers, notes)


def copy_lines(source: Path, target: Path, dropped: Array) -> None:
    """Copy a file byte for byte, but for the lines with these numbers."""
    skipped = set(dropped.tolist())
    # Latin-1 maps each byte to one character and back.
    with (
        source.open(encoding="latin-1", newline="") as lines,
        target.open("w", encoding="latin-1", newline="") as copy,
    ):
        copy.writelines(line for n, line in enumerate(lines, 1) if n not in skipped)


def _most_lines(path: Path, end: int) -> int:
    """Count the lines up to the byte `end`, or a few too many."""
    count = 1
    with path.open("rb") as file:
        for _ in range(0, end, COUNTED_BYTES):
            data = np.frombuffer(file.read(COUNTED_BYTES) + b" ", np.uint8)
            feeds = data == ord("\n")
            count += int(np.count_nonzero(feeds[:-1] | ((data[:-1] == ord("\r")) & ~feeds[1:])))
    return count


def _blocks(path: Path, end: int, header: Header) -> Iterator[Callable[[], _Block]]:
    size = int(np.clip(header.width * BLOCK_BYTES_A_COLUMN, BLOCK_BYTES, MAX_BLOCK_BYTES))
    with path.open("rb") as file:
        file.seek(len("".join(header.top).encode(errors="surrogateescape")))
        # A running job goes on writing. What it adds from now on is for the next reading.
        left, last = end - file.tell(), False
        while not last:
            last = left < size + size // 4
            data = file.read(max(left, 0)) if last else file.read(size) + file.readline(left - size)
            left -= len(data)
            yield partial(_block, data, header, last)


def _block(data: bytes, header: Header, last: bool) -> _Block:
    # Most blocks are whole rows and nothing else, and need no look at their lines.
    if not last and b"#" not in data and (frame := _if_regular(data, header)) is not None:
        return _filled(_Block(rows=np.arange(len(frame)), lines=len(frame)), frame, header)
    block, rows = _sorted_lines(data, header)
    if last and block.lines - 1 in rows and _is_cut_short(list(rows.values()), header):
        block.cut_short = bool(rows.popitem())
    if not rows:
        return block
    block.rows, data = np.fromiter(rows, int), b"".join(rows.values())
    frame = _if_regular(data, header)
    if frame is None:
        for number, line in rows.items():
            if fault := _misfit(_text(line), header):
                return _Block(fault=(number, fault))
        try:
            frame = _parsed(data, header, strict=True)
        except ValueError:
            return _Block(fault=_first_fault(rows, header))
    return _filled(block, frame, header)


def _sorted_lines(data: bytes, header: Header) -> tuple[_Block, dict[int, bytes]]:
    """Set the comments, the blank lines and any repeated header apart from the rows."""
    rows = dict(enumerate(data.splitlines(keepends=True)))
    block, digits = _Block(lines=len(rows)), set(b"-0123456789") - set(header.line[:1].encode())
    for number in [number for number, row in rows.items() if row[0] not in digits]:
        line = _text(rows[number])
        if header.line and line.strip("\ufeff\r\n") == header.line:
            block.headers.append(number)
        elif COMMENT.match(line):
            block.comments[number] = line
        elif not BLANK.fullmatch(line):
            continue
        del rows[number]
    return block, rows


def _if_regular(data: bytes, header: Header) -> pd.DataFrame | None:
    """Parse lines on the chance that each is a row with every field, and nothing is amiss."""
    try:
        frame = _parsed(data, header)
    except ValueError:
        return None
    unread = {column for column, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"}
    if frame.shape[1] < header.width or unread - header.text or b"\0" in data:
        return None
    # A quote that does not end would swallow the lines after it.
    if b'"' in data and len(frame) != len(data.splitlines()):
        return None
    ends = frame.iloc[:, header.width - 1 :].notna().to_numpy()
    return frame if ends[:, 0].all() and not ends[:, 1:].any() else None


def _parsed(data: bytes, header: Header, strict: bool = False) -> pd.DataFrame:
    # Given each type, pandas is slower, but raises for what it cannot read.
    types = dict.fromkeys(range(header.width) if strict else (), float)
    return pd.read_csv(
        io.BytesIO(data),
        sep=r"\s+" if header.separator == " " else header.separator,
        decimal=header.decimal,
        header=None,
        usecols=range(header.width) if strict else None,
        dtype={**types, **dict.fromkeys(header.text, str)} or None,
        skipinitialspace=strict or bool(header.text),
        skip_blank_lines=False,
        low_memory=False,
        encoding_errors="replace",
    )


def _text(line: bytes) -> str:
    return line.decode(errors="replace")


def _filled(block: _Block, frame: pd.DataFrame, header: Header) -> _Block:
    if header.text or frame.shape[1] > header.width:
        block.text = frame[sorted(header.text)]
        frame = frame[[column for column in range(header.width) if column not in header.text]]
    block.values = frame.to_numpy(dtype=float).T
    return block


def _misfit(line: str, header: Header) -> str | None:
    if "\0" in line or line.count('"') % 2:
        return "is damaged: it has a null byte, or a quote that does not end."
    if header.separator == " " and len(line.split()) == header.width:
        return None
    if header.separator != " " and line.count(header.separator) == header.width - 1:
        return None
    if len(header.filled(line)) <= header.width <= len(header.fields(line)):
        return None
    return f"has {len(header.filled(line))} fields, but the table has {header.width} columns."


def _is_cut_short(rows: list[bytes], header: Header) -> bool:
    """Tell a row that a running job is still writing from one saved without a final newline."""
    before, row = rows[-COMPARED_LINES:-1], _text(rows[-1])
    fields = header.fields(row)
    if len(fields) < header.width:
        return True
    if row.endswith(("\n", "\r")) or len(fields) > header.width:
        return False
    ends = [len(header.fields(_text(line[-200:]).rstrip())[-1]) for line in before]
    shortest = min(ends) if len(ends) >= LEAST_COMPARED else 0
    unfinished = header.width - 1 not in header.text and fields[-1][-1:] in "+-eE"
    return len(fields[-1]) < shortest or (
        unfinished and fields[-1].lower()[-4:] not in ("true", "alse")
    )


def _first_fault(rows: dict[int, bytes], header: Header) -> tuple[int, str]:
    """Find the value that pandas could not read, by halving the rows and then the fields."""
    numbers = list(rows)
    while len(numbers) > 1:
        first, second = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        try:
            _parsed(b"".join(rows[n] for n in first), header, strict=True)
        except ValueError:
            numbers = first
        else:
            numbers = second
    fields = pd.Series(header.fields(_text(rows[numbers[0]]))).drop(list(header.text))
    mixed = fields.str.contains(".", regex=False) & (header.decimal == ",")
    unread = pd.to_numeric(fields.str.replace(header.decimal, "."), errors="coerce").isna() | mixed
    value = next((v for v in fields[unread] if v.lower() not in ("", "na", "nan")), fields.iloc[0])
    advice = " Write decimal points, or decimal commas with semicolons between the fields."
    return numbers[0], f"has {value[:40]!r} where a number should be." + advice * (
        "," in value or bool(mixed.any())
    )
