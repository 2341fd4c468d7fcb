"""CPU seconds to draw and save each plot from a Diagnosis: ``python -m tests.plots.timing``."""

import tempfile
import time
from pathlib import Path

import pymc_burnin as pb
from tests.plots.runs import ar1

SHAPES = [(4, 1000, 10), (4, 1000, 5000), (4, 250_000, 3)]
PLOTS = {
    "plot_burnin": ("plot_burnin", {}),
    "plot_error_bound": ("plot_error_bound", {"target": 0.01}),
    'kind="n0"': ("plot_error_bound", {"kind": "n0"}),
    "plot_spectrum": ("plot_spectrum", {}),
    "plot_convergence": ("plot_convergence", {}),
}
FILES = {"matplotlib": "plot.png", "bokeh": "plot.html", "plotly": "plot.html"}


def seconds(found, name, backend, folder):
    function, options = PLOTS[name]
    start = time.process_time()
    getattr(pb, function)(found, backend=backend, **options).savefig(Path(folder, FILES[backend]))
    return time.process_time() - start


def main():
    runs = [pb.diagnose(ar1(0.8, 30, shape)) for shape in SHAPES]
    print("", *SHAPES, sep=" | ")
    with tempfile.TemporaryDirectory() as folder:
        for backend in FILES:
            seconds(runs[0], "plot_convergence", backend, folder)  # imports are not timed
        for name in PLOTS:
            cells = ([seconds(run, name, backend, folder) for backend in FILES] for run in runs)
            print(name, *(" / ".join(f"{s:.1f}" for s in cell) for cell in cells), sep=" | ")


if __name__ == "__main__":
    main()
