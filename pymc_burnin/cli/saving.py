"""Writing outputs whole or not at all, and never over an input."""

import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ZARR_MARKS = ("zarr.json", ".zgroup")
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Zarr's threads may add a chunk to a folder while it is being removed.
REMOVALS = 20


@contextmanager
def on_stop(action: Callable[[int], None]) -> Iterator[None]:
    """Act on Ctrl-C and the like. A KeyboardInterrupt would be lost in h5py's callbacks."""
    heeded = [number for number in STOPS if signal.getsignal(number) is not signal.SIG_IGN]
    before = {n: signal.signal(n, lambda number, _: action(number)) for n in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def stop(number: int) -> None:
    """End by the signal itself, so that a shell's loop ends too."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def staged(outs: Sequence[Path], sources: Sequence[Path], force: bool) -> Iterator[list[Path]]:
    """Yield paths to write to, which take the places of `outs` once the block has succeeded."""
    _check(outs, sources, force)
    home = next(parent for parent in outs[0].absolute().parents if parent.is_dir())
    stops: list[int] = []
    with on_stop(stops.append):  # A stop waits while files are being made or moved.
        folder = Path(tempfile.mkdtemp(prefix=".pymc-burnin-", dir=home))

        def abandon(number: int) -> None:
            _remove(folder)
            stop(number)

        try:
            drafts = [folder / f"new{i}{out.suffix}" for i, out in enumerate(outs)]
            with on_stop(abandon):
                if stops:
                    abandon(stops[0])
                yield drafts
            _check(outs, sources, force)  # The work may have taken minutes.
            for draft, out in zip(drafts, outs, strict=True):
                _replace(draft, out)
        finally:
            _remove(folder)
    if stops:
        stop(stops[0])


def _remove(folder: Path) -> None:
    for _ in range(REMOVALS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return


def _replace(draft: Path, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    if not (out.exists() and (out.is_dir() or draft.is_dir())):
        draft.replace(out)
        return
    # No rename puts a folder over another, so the old one steps aside first.
    old = draft.with_name(f"old-{draft.name}")
    try:
        out.replace(old)
        draft.replace(out)
    finally:
        if not out.exists():
            old.replace(out)


def _check(outs: Sequence[Path], sources: Sequence[Path], force: bool) -> None:
    origins = [source.resolve() for source in sources]
    for out in outs:
        target = out.resolve()
        for source, origin in zip(sources, origins, strict=True):
            nested = target.is_relative_to(origin) or origin.is_relative_to(target)
            if nested or (out.exists() and source.exists() and os.path.samefile(out, source)):
                raise ValueError(f"Writing '{out}' would change the input, '{source}'.")
    for out in outs:
        if out.exists() and not (out.is_file() or any((out / m).exists() for m in ZARR_MARKS)):
            raise ValueError(f"'{out}' exists, and is neither a file nor a Zarr store.")
        if out.exists() and not force:
            raise ValueError(f"'{out}' exists; pass --force to replace it.")
