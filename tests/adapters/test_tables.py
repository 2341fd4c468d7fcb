"""Tables as people save them, in files and in DataFrames."""

import gzip
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import pymc_burnin as pb
from pymc_burnin.adapters import header, table
from pymc_burnin.adapters.groups import read_groups
from tests.adapters import programs
from tests.memory import with_peak
from tests.traces import ar, late


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(data):
    return read_groups(data, "posterior")


def saved(text):
    Path("saved.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "saved.csv"


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("1\n", "1\r").replace("2\n", "2\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "letter case": lambda text: text.replace("draw", "DRAW"),
    "empty rows": lambda text: text.replace("\n5", "\n\n,,\n5") + "\n\n",
    "title": lambda text: "Run 3 of 4, in June\n\n" + text,
    "padded title": lambda text: "My run,,\n" + text,
    "comment in Latin-1": lambda text: b"# caf\xe9\n" + text.encode(),
    "no final newline": str.rstrip,
    "trailing separators": each_line(lambda line: f"{line},,"),
    "quotes": each_line(lambda line: re.sub("[^,]+", r'"\g<0>"', line)),
}


@pytest.mark.parametrize("block_bytes", [2**22, 1000])
@pytest.mark.parametrize("how", SAVED)
def test_a_saved_file_reads_like_a_clean_one(how, block_bytes, monkeypatch):
    clean = programs.plain("clean.csv")
    expected = read(clean).draws
    monkeypatch.setattr(table, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(table, "BLOCK_BYTES_A_COLUMN", 0)
    monkeypatch.setattr(table, "COUNTED_BYTES", block_bytes)
    groups = read(saved(SAVED[how](clean.read_text())))
    xr.testing.assert_identical(groups.draws, expected)
    assert groups.notes == []


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(4, 70))
def test_a_running_job_gives_its_whole_rows_or_nearly_their_values(missing):
    with tempfile.TemporaryDirectory() as folder:
        path = programs.beast(Path(folder, "a.log"))
        whole, data = read(path).draws, path.read_bytes()[:-missing]
        path.write_bytes(data)
        groups = read(path)
    count = groups.draws.sizes["draw"]
    assert count - (data.count(b"\n") - 3) in (0, 1)
    np.testing.assert_allclose(groups.draws["freq.1"], whole["freq.1"][:, :count], rtol=1e-6)
    assert bool(groups.notes) == (count < len(data.splitlines()) - 3)


@pytest.mark.parametrize("block_bytes", [2**22, 1000])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("500,oops,1.5", "has 'oops' where a number should be"),
        ('500,"0,5",1.5', "has '0,5' where .* decimal commas with semicolons"),
        ("500,0.5", "has 2 fields, but the table has 3"),
        ("500,0.5,1.5,2.5", "has 4 fields, but the table has 3"),
        ('500,"0.5,1.5', "is damaged"),
        ("#DIV/0!,0.5,1.5", "has '#DIV/0!' where"),
        ("1.500,0.5,1.5", "has the step 1.5"),
        ("499,0.5,1.5", "repeats draw 499"),
        (",0.5,1.5", "has no chain or no draw"),
    ],
)
def test_a_bad_row_is_named(row, cause, block_bytes, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(table, "BLOCK_BYTES_A_COLUMN", 0)
    lines = programs.plain("a.csv").read_text().splitlines()
    with pytest.raises(ValueError, match=f"'a.csv'. Line 502 {cause}"):
        read(programs.write("a.csv", *lines[:501], row, *lines[502:]))


def test_reading_holds_the_numbers_only_once(monkeypatch):
    monkeypatch.setattr(table, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr(table, "BLOCK_BYTES_A_COLUMN", 0)
    values = np.random.default_rng(0).normal(size=(20_000, 40)).round(3)
    np.savetxt("a.csv", values, "%g", ",")
    parsed, peak = with_peak(table.read_table, Path("a.csv"))
    np.testing.assert_array_equal(parsed.frame, values)
    assert values.nbytes < peak < 1.6 * values.nbytes


def test_missing_and_infinite_values_stay_in_their_rows():
    draws = read(saved("a,b\n1.5,nan\nNA,-inf\n2.5,\n0.5,Infinity\n")).draws
    np.testing.assert_array_equal(draws["a"][0], [1.5, np.nan, 2.5, 0.5])
    np.testing.assert_array_equal(draws["b"][0], [np.nan, -np.inf, np.nan, np.inf])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows of numbers"),
        (b"a,b\n", "no rows of numbers"),
        (b"Dear Ann,\nthe run is done.\nYours, Bo\n", "not recognised"),
        (b'{"x": [0.1, 0.2, 0.3, 0.4]}', "not recognised"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0), "unpack it"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("größe,b\n1,2\n".encode("cp1252"), "Line 1 is not UTF-8"),
        (b"a,b\n1,5,2,5\n1,7,2,7\n1,7,2,7\n", "Line 2 has 4 fields"),
        (b"a,a\n1.5,2.5\n", "more than one column named 'a'"),
    ],
)
def test_what_is_no_trace_is_refused_in_one_line(content, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        read(saved(content))
    assert "\n" not in str(caught.value)


def test_files_past_a_limit_are_refused():
    with open("huge.csv", "wb") as file:
        file.truncate(table.MAX_TEXT_BYTES + 1)
    with pytest.raises(ValueError, match="limit for a text file is 8 GB"):
        read("huge.csv")
    with pytest.raises(ValueError, match="longer than the limit"):
        read(saved(b"1" * (header.MAX_LINE_BYTES + 1)))


def test_arrays_saved_by_numpy_and_pandas():
    values = ar(0.5, 3, 50).T
    np.savetxt("bare.txt", values)
    np.savetxt("named.txt", values, header="a b c")
    pd.DataFrame(values).to_csv("indexed.csv")
    pd.DataFrame(values).to_csv("numbered.csv", index=False)
    np.testing.assert_allclose(read("bare.txt").draws["x"][0], values)
    for path in ("named.txt", "indexed.csv", "numbered.csv"):
        np.testing.assert_allclose(read(path).draws.to_dataarray()[:, 0].T, values)


def test_only_a_whole_grid_of_elements_is_an_array():
    names = ["a[2,1]", "a[1,1]", "b[1,1]", "b[2,2]", "c[999999999999]", "d", "d[1]"]
    pd.DataFrame(ar(0, 50, 7) + 10 * np.arange(7), columns=names).to_csv("a.csv", index=False)
    means = read("a.csv").draws.mean(["chain", "draw"])
    assert list(means) == ["a", "b[1,1]", "b[2,2]", "c", "d", "d[1]"]
    np.testing.assert_allclose(means["a"], [[10], [0]], atol=0.5)


CHAIN, STEP = np.repeat([1, 2, 3, 4], 1000), np.tile(1001 + 5 * np.arange(1000), 4)
BOOKKEEPING = {
    "ggmcmc": {"Unnamed: 0": np.arange(4000), "Chain": CHAIN, "Iteration": STEP},
    "posterior": {".chain": CHAIN, ".iteration": STEP, ".draw": np.arange(4000) + 1},
    "text": {"chain": CHAIN.astype(str), "draw": (STEP - 1001).astype(str)},
    "labels": {"chain": [f"c{c}" for c in CHAIN], "draw": [f"d{s - 1001}" for s in STEP]},
    "walkers": {"walker": CHAIN, "step": STEP},
    "joined": {"Sample": STEP},
    "joined by pandas": {"Unnamed: 0": np.tile(np.arange(1000), 4)},
    "unknown counter": {"chain": CHAIN, "n_updates": STEP},
}


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("columns", BOOKKEEPING)
def test_bookkeeping_places_the_rows_and_is_no_variable(columns, in_file):
    frame = pd.DataFrame({**BOOKKEEPING[columns], "x": late().ravel()})
    draws = read(saved(frame.to_csv(index=False)) if in_file else frame).draws
    assert list(draws) == ["x"]
    np.testing.assert_allclose(draws["x"], late())
    np.testing.assert_array_equal(pb.trim(frame, n0=100)["x"], late()[:, 100:].ravel())


def test_a_row_for_each_variable_of_each_draw():
    wide = pd.DataFrame(
        {"Iteration": STEP, "Chain": CHAIN, "a": late().ravel(), "b": ar(0).ravel()}
    )
    long = wide.melt(["Iteration", "Chain"], var_name="Parameter")
    for data in (long, saved(long.to_csv())):
        np.testing.assert_allclose(read(data).draws.to_dataarray(), [late(), ar(0)])
    assert pb.trim(long, n0=100)["Iteration"].value_counts().to_dict() == dict.fromkeys(
        STEP[100:1000], 8
    )


def test_variables_may_bear_a_counters_name():
    state = (3 * ar(0.5)[0]).round()
    frame = pd.DataFrame({"state": state, "Draw": ar(0)[0], "step": ar(0)[1], "index": state})
    assert list(read(frame).draws) == list(frame)


def test_a_weight_in_a_frame():
    x, repeats = late()[0], programs.weights()
    groups = read(pd.DataFrame({"Weight": repeats, "x": x}))
    np.testing.assert_array_equal(groups.draws.to_dataarray()[0, 0], np.repeat(x, repeats))
    assert "number of times" in groups.notes[0]
    for weights in ({"weight": repeats / 7}, {".log_weight": x}):
        with pytest.raises(ValueError, match="Only whole numbers"):
            read(pd.DataFrame({**weights, "x": x}))
    # Numbered draws are one to a row, so there it is a parameter.
    groups = read(pd.DataFrame({"draw": range(1000), "weight": repeats / 7, "x": x}))
    assert list(groups.draws) == ["weight", "x"]
    assert "read as a variable" in groups.notes[0]
