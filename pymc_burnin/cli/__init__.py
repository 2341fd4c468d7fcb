"""The command ``pymc-burnin``."""

from pymc_burnin.cli.commands import main

__all__ = ["main"]
