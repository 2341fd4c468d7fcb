"""Arguments and exit statuses. Each command imports what it needs, so that help is instant."""

import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pymc_burnin as pb
from pymc_burnin.cli.options import (
    files_argument,
    force_option,
    home_path,
    quantiles_option,
    selection_options,
    target_option,
)
from pymc_burnin.cli.saving import on_stop, staged, stop

if TYPE_CHECKING:
    from pymc_burnin.report.targets import Target

PLOTS = ("burnin", "error-bound", "spectrum", "convergence")
PROBLEM = 1


class UnusableInput(click.ClickException):
    exit_code = 2


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pb.__version__, prog_name="pymc-burnin")
@click.pass_context
def main(context: click.Context) -> None:
    """Burn-in and error bounds for MCMC output, in one FILE or in one for each chain.

    Reads netCDF, Zarr, CSV and TSV, and the files of Stan, BEAST, RevBayes, MrBayes, JAGS, BUGS,
    Cobaya, GetDist and emcee.

    \b
    Exit status:
      0  every variable has a bound
      1  a problem with the run, or a missed --target
      2  unusable input
    """
    context.with_resource(on_stop(stop))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A legacy code page on Windows lacks many letters that a variable's name may have.
        sys.stdout.reconfigure(errors="backslashreplace")


@main.command()
@files_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
@click.option(
    "--kind",
    type=click.Choice(["bounds", "all"]),
    default="bounds",
    show_default=True,
    help="'all' adds ArviZ's interval, ESS and R-hat.",
)
@click.option(
    "--by",
    type=click.Choice(["scalar", "variable"]),
    default="scalar",
    show_default=True,
    help="'variable' gives one row for each variable, with the figures of its worst scalar.",
)
@target_option
@quantiles_option
@selection_options
def summary(
    files: Sequence[Path],
    form: str,
    kind: str,
    by: str,
    target: Target | None,
    quantiles: list[float] | None,
    **selection: Any,
) -> None:
    """Print the burn-in, and each mean with its error bound."""
    from pymc_burnin.cli import formats
    from pymc_burnin.report.diagnose import examine

    if quantiles and target is None:
        raise UnusableInput("--quantiles needs a --target to hold them to.")
    with _one_line_errors():
        found = examine(files, **selection)
        goal = None if target is None else formats.Goal.of(found, target, quantiles)
        table: Any = pb.summary(found, kind=kind, by=by)  # type: ignore[arg-type]
    text = formats.WRITERS[form](found, table, goal)
    click.echo(text.encode() if form == "csv" and not sys.stdout.isatty() else text)
    remarks = found.headline() if form == "csv" else []
    _conclude(found, [*remarks, str(goal)] if goal else remarks, bool(goal and not goal.met))


@main.command()
@files_argument
@click.option("--kind", type=click.Choice(PLOTS), default=PLOTS[0], show_default=True)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    type=home_path,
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
    files: Sequence[Path],
    kind: str,
    output: Path | None,
    backend: str | None,
    force: bool,
    **selection: Any,
) -> None:
    """Draw a plot into a file, and print its path."""
    from pymc_burnin.report.diagnose import examine

    suffix = "png" if backend in (None, "matplotlib") else "html"
    output = output or Path(f"{files[0].resolve().stem}-{kind}.{suffix}")
    backend = backend or ("plotly" if output.suffix == ".html" else "matplotlib")
    if not output.suffix or (backend == "matplotlib") == (output.suffix == ".html"):
        raise UnusableInput(
            f"{backend} cannot write '{output}': matplotlib writes images such as .png, "
            "and bokeh and plotly write .html."
        )
    _check_folder(output)
    with _one_line_errors(), staged([output], files, force) as (draft,):
        found = examine(files, **selection)
        getattr(pb, f"plot_{kind.replace('-', '_')}")(found, backend=backend).savefig(draft)
    click.echo(output)
    _conclude(found)


@main.command()
@files_argument
@click.argument("out", type=home_path)
@force_option
@selection_options
def trim(files: Sequence[Path], out: Path, force: bool, **selection: Any) -> None:
    """Write the trace without its burn-in to OUT, and print the draws cut.

    Text is written back as it came; for several files OUT is a folder. An OUT that ends in .zarr
    is a Zarr store. One that ends in .nc, or comes from a binary file, is netCDF.
    """
    from pymc_burnin.adapters.groups import opened
    from pymc_burnin.cli.trimming import writers
    from pymc_burnin.report.diagnose import examine
    from pymc_burnin.report.trim import imposed_cut

    _check_folder(out)
    with _one_line_errors():
        trace, group, found = opened(files), selection["group"], None
        remarks: list[str] = []
        outputs = writers(trace, out, group, remarks.append)
        with staged(list(outputs), [*files, *getattr(trace, "paths", [])], force) as drafts:
            if selection["n0"] is None:
                found = examine(trace, **selection)
                if (n0 := found.n0) is None:
                    why = found.no_answer("burn-in, so nothing is written")
                    raise click.ClickException(str(why))
            else:
                n0 = imposed_cut(trace, selection["n0"], group)
            for write, draft in zip(outputs.values(), drafts, strict=True):
                write(draft, n0)
    click.echo(n0)
    for remark in remarks:
        click.echo(remark, err=True)
    if found:
        _conclude(found, found.headline())


@main.command()
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def demo(seed: int) -> None:
    """Sample from a bad start, and set bounds beside true errors."""
    click.echo("Sampling; the first run also compiles the model...", err=True)
    from pymc_burnin.demo import report

    click.echo(report(seed))


def _check_folder(out: Path) -> None:
    if not out.parent.is_dir():
        raise UnusableInput(f"There is no folder '{out.parent}' to write into.")


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Libraries warn of their formats and their plans, which a shell user cannot act on.
            warnings.simplefilter("ignore")
            yield
    except MemoryError as error:
        raise UnusableInput("There is not enough memory for this trace.") from error
    # Zarr's codecs report a damaged chunk as a RuntimeError.
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, ImportError) as error:
        cause = error.args[0] if isinstance(error, KeyError) else error
        raise UnusableInput(" ".join(str(cause).split())) from error


def _conclude(found: pb.Diagnosis, remarks: Sequence[str] = (), missed: bool = False) -> None:
    from pymc_burnin.report.problems import sentences

    for line in [*sentences(found.problems), *found.notes, *remarks]:
        click.echo(line, err=True)
    if found.problems or missed:
        raise click.exceptions.Exit(PROBLEM)
