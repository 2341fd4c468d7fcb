"""Imports point one way, and the light parts of the package stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import pymc_burnin as pb

PACKAGE = Path(pb.__file__).parent
LEVELS = {
    "theory": 0,
    "estimation": 1,
    "adapters": 2,
    "search": 2,
    "report": 3,
    "plots": 4,
    "sampling": 4,
    "demo": 4,
    "cli": 5,
}
PLOTTING = {"matplotlib", "bokeh", "plotly", "arviz_plots"}


def imports_of(part):
    """Yield every module that a part of the package imports, inside functions too."""
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    return set(output.decode().splitlines()[-1].split())


def test_every_part_has_a_level():
    modules = (path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    assert {path.with_suffix("").parts[0] for path in modules} == {*LEVELS, "__init__"}


@pytest.mark.parametrize("part", LEVELS)
def test_imports_point_down(part):
    used = {name.split(".")[1] for name in imports_of(part) if name.startswith("pymc_burnin.")}
    assert {other for other in used - {part} if LEVELS[other] >= LEVELS[part]} == set()


@pytest.mark.parametrize("part", ["theory", "estimation"])
def test_the_core_knows_no_labels(part):
    libraries = {name.partition(".")[0] for name in imports_of(part)} - sys.stdlib_module_names
    assert "numpy" in libraries
    assert libraries <= {"numpy", "scipy", "threadpoolctl", "pymc_burnin"}


def test_a_summary_loads_neither_pymc_nor_a_plotting_library():
    loaded = loaded_by(
        "import numpy, pymc_burnin as pb\n"
        "print(pb.summary(numpy.random.default_rng(0).normal(size=(4, 500))))"
    )
    assert "xarray" in loaded
    assert not loaded & {"pymc", "pytensor", "arviz", "scipy.stats", *PLOTTING}


def test_a_worker_process_loads_no_more_than_pymc():
    loaded = loaded_by("from pymc_burnin.sampling import walks, workers")
    further = {name.partition(".")[0] for name in loaded - loaded_by("import pymc")}
    assert further - sys.stdlib_module_names == {"pymc_burnin"}


def test_help_loads_no_numerical_library():
    loaded = loaded_by(
        "from pymc_burnin.cli import main\nmain(['summary', '--help'], standalone_mode=False)"
    )
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "xarray"}


def test_every_public_name_loads():
    assert all(getattr(pb, name).__doc__ for name in pb.__all__)
    with pytest.raises(AttributeError, match="no attribute 'sumary'"):
        _ = pb.sumary
