"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]


def home_path(text: str) -> Path:
    """Expand a ``~``, which a shell does not do in quotes or after ``=``."""
    return Path(os.path.expanduser(text))


def _names(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> list[str] | None:
    if context.params["filter_vars"] == "regex":  # in which a comma has its own meaning
        return list(given) or None
    return _split(context, parameter, given)


def _split(_context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    # A comma inside brackets is part of a name, as in MrBayes's pi{1,2}.
    return [name for text in given for name in re.split(r",(?![^\[({]*[\])}])", text)] or None


def _quantiles(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> list[float] | None:
    probability = click.FloatRange(0, 1, min_open=True, max_open=True)
    texts = _split(context, parameter, given) or []
    return [probability(text, parameter, context) for text in texts] or None


def _target(
    _context: click.Context, _: click.Parameter, given: tuple[str, ...]
) -> float | dict[str, float] | None:
    errors = {}
    for text in given:
        name, _equals, number = text.rpartition("=")
        try:
            errors[name] = float(number)
        except ValueError:
            errors[name] = math.nan
        if not 0 < errors[name] < math.inf:
            raise click.BadParameter(f"{number!r} is not a positive number.")
    if "" in errors and len(given) > 1:
        raise click.BadParameter("give one number, or NAME=ERROR for each variable.")
    return errors.get("", errors or None)


files_argument = click.argument("files", nargs=-1, required=True, type=home_path, metavar="FILE...")
target_option = click.option(
    "--target",
    multiple=True,
    callback=_target,
    metavar="SDS | NAME=ERROR",
    help="The largest bound to accept: in posterior sds, or in a variable's units (repeatable).",
)
quantiles_option = click.option(
    "--quantiles",
    multiple=True,
    callback=_quantiles,
    metavar="PROBS",
    help="Hold these quantiles to --target too, such as 0.025,0.975.",
)
force_option = click.option("--force", is_flag=True, help="Replace the output if it exists.")
_SELECTION = [
    click.option(
        "--var-names",
        multiple=True,
        callback=_names,
        metavar="NAMES",
        help="Variables to report, separated by commas or repeated; ~NAME leaves one out.",
    ),
    click.option(
        "--filter-vars",
        type=click.Choice(["like", "regex"]),
        is_eager=True,
        help="Match --var-names as substrings or as regular expressions.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        callback=_split,
        metavar="NAMES",
        help="Variables to leave out of the analysis, separated by commas or repeated.",
    ),
    click.option("--group", default="posterior", show_default=True, help="The group to analyse."),
    click.option("--n0", type=int, help="Impose this burn-in."),
]


def selection_options(command: Command) -> Command:
    """Add the options that go to `diagnose` under their own names."""
    for option in reversed(_SELECTION):
        command = option(command)
    return command
