"""Arguments and exit statuses. Each command imports what it needs, so that help is instant."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pymc_burnin as pb
from pymc_burnin.cli.options import force_option, selection_options, target_option

if TYPE_CHECKING:
    from pymc_burnin.report.targets import Target

PLOTS = ("burnin", "error-bound", "spectrum", "convergence")
PROBLEM = 1


class UnusableInput(click.ClickException):
    exit_code = 2


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pb.__version__, prog_name="pymc-burnin")
def main() -> None:
    """Burn-in and error bounds for a trace in a netCDF file or a Zarr store.

    \b
    Exit status:
      0  every variable has a bound
      1  a problem with the run, or a missed --target
      2  unusable input
    """


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
@target_option
@selection_options
def summary(file: Path, form: str, target: "Target | None", **selection: Any) -> None:
    """Print the burn-in, and each mean with its error bound."""
    from pymc_burnin.cli import formats
    from pymc_burnin.report.diagnose import examine

    with _one_line_errors():
        found = examine(file, **selection)
        goal = None if target is None else formats.Goal.of(found, target)
    click.echo(formats.WRITERS[form](found, goal))
    remarks = found.headline() if form == "csv" else []
    _conclude(found, [*remarks, str(goal)] if goal else remarks, bool(goal and not goal.met))


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--kind", type=click.Choice(PLOTS), default=PLOTS[0], show_default=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="An image such as .png, .pdf or .svg, or an .html page.  [default: NAME-KIND.png]",
)
@click.option(
    "--backend",
    type=click.Choice(["matplotlib", "bokeh", "plotly"]),
    help="[default: plotly for .html, otherwise matplotlib]",
)
@force_option
@selection_options
def plot(
    file: Path, kind: str, output: Path | None, backend: str | None, force: bool, **selection: Any
) -> None:
    """Draw a plot into a file, and print its path."""
    from pymc_burnin.cli.saving import staged
    from pymc_burnin.report.diagnose import examine

    suffix = "png" if backend in (None, "matplotlib") else "html"
    output = output or Path(f"{file.resolve().stem}-{kind}.{suffix}")
    backend = backend or ("plotly" if output.suffix == ".html" else "matplotlib")
    if not output.suffix or (backend == "matplotlib") == (output.suffix == ".html"):
        raise UnusableInput(
            f"{backend} cannot write '{output}': matplotlib writes images such as .png, "
            "and bokeh and plotly write .html."
        )
    with _one_line_errors(), staged(output, file, force) as draft:
        found = examine(file, **selection)
        getattr(pb, f"plot_{kind.replace('-', '_')}")(found, backend=backend).savefig(draft)
    click.echo(output)
    _conclude(found)


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@force_option
@selection_options
def trim(file: Path, out: Path, force: bool, **selection: Any) -> None:
    """Write the trace without its burn-in to OUT.

    OUT is a Zarr store if it ends in .zarr, and otherwise a netCDF file. Prints the draws cut.
    """
    from pymc_burnin.adapters.files import open_trace
    from pymc_burnin.cli.saving import staged, write_trace
    from pymc_burnin.report.diagnose import examine

    with _one_line_errors(), staged(out, file, force) as draft:
        trace, n0, found = open_trace(file), selection["n0"], None
        if n0 is None:
            found = examine(trace, **selection)
            if (n0 := found.n0) is None:
                raise click.ClickException(str(found.no_answer("burn-in, so nothing is written")))
        write_trace(pb.trim(trace, n0=n0, group=selection["group"]), draft)
    click.echo(n0)
    if found:
        _conclude(found, found.headline())


@main.command()
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def demo(seed: int) -> None:
    """Sample from a bad start, and set bounds beside true errors."""
    click.echo("Sampling; the first run also compiles the model...", err=True)
    from pymc_burnin.demo import report

    click.echo(report(seed))


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Libraries warn of their formats and their plans, which a shell user cannot act on.
            warnings.simplefilter("ignore")
            yield
    # Zarr's codecs report a damaged chunk as a RuntimeError.
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, ImportError) as error:
        cause = error.args[0] if isinstance(error, KeyError) else error
        raise UnusableInput(" ".join(str(cause).split())) from error


def _conclude(found: "pb.Diagnosis", remarks: Sequence[str] = (), missed: bool = False) -> None:
    from pymc_burnin.report.problems import sentences

    for line in [*sentences(found.problems), *found.notes, *remarks]:
        click.echo(line, err=True)
    if found.problems or missed:
        raise click.exceptions.Exit(PROBLEM)
