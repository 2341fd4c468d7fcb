"""Small files, laid out as other programs write them."""

from pathlib import Path

import numpy as np

from tests.traces import ar, late


def write(path, *lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")
    return Path(path)


def rows(*columns, separator=",", end=""):
    return [separator.join(f"{v:.10g}" for v in row) + end for row in zip(*columns, strict=True)]


def stan(path, chain=0, warm_up=50, thin=1, marked=True, diverged=0):
    """`mu` is `late()`, and the element ``Z.i.j`` lies around 10 i + j."""
    mu = np.r_[np.full(warm_up, -500.0), late()[chain]]
    names = {f"Z.{i}.{j}": 10 * i + j for j in (1, 2, 3) for i in (1, 2)}
    z = ar(0.1, 6, len(mu), seed=10 + chain) + np.array([*names.values()])[:, None]
    lp, weight = ar(0.2, 2, len(mu), seed=20 + chain)
    divergent = np.arange(len(mu)) % 10 < diverged
    divergent[:warm_up] = True
    body = rows(lp, np.full(len(mu), 0.9), 1 * divergent, mu, abs(weight), *z)
    return write(
        path,
        "# stan_version_major = 2",
        "# method = sample (Default)",
        f"#     num_warmup = {warm_up * thin - thin + 1 if warm_up else 1000}",
        f"#     save_warmup = {'true' if warm_up else 'false (Default)'}",
        f"#     thin = {thin}",
        ",".join(["lp__", "accept_stat__", "divergent__", "mu", "weight", *names]),
        *body[:warm_up],
        *["# Adaptation terminated", "# 1, 1, 1"] * marked,
        *body[warm_up:],
        "# ",
        "#  Elapsed Time: 0.016 seconds (Warm-up)",
    )


def beast(path, chain=0, first="Sample", density="posterior", length=1000):
    columns = [500 * np.arange(1000), ar(0.2, seed=3)[chain], late()[chain], ar(0.1, seed=4)[chain]]
    header = f"{first}\t{density}\tmu\tfreq.1"
    return write(path, "#", '#<input id="β">', header, *rows(*columns, separator="\t")[:length])


def mrbayes(path, chain=0):
    columns = [100 * np.arange(1000), *ar(0.2, 2, 1000, seed=chain + 5), late()[chain]]
    body = rows(*columns, separator="\t", end="\t")
    return write(path, f"[ID: 940958{chain}]", "Gen\tLnL\tLnPr\tr(A/C)", *body)


def coda(path, chain=0):
    values = [late()[chain], *(ar(0.1, 2, 1000, seed=chain + 5) + np.array([[1], [2]]))]
    entries = [f"{name} {1000 * i + 1} {1000 * i + 1000}" for i, name in enumerate(CODA_NAMES)]
    path = Path(path)
    write(
        path.with_suffix(".ind") if path.suffix == ".out" else path.with_name("CODAindex.txt"),
        *entries,
    )
    steps = np.tile(1001 + 2 * np.arange(1000), 3)
    return write(path, *rows(steps, np.concatenate(values), separator="  "))


def weights(chain=0):
    return np.random.default_rng(chain).integers(1, 5, 1000)


def cobaya(path, chain=0, header=("#  weight  minuslogpost  mu",)):
    body = rows(weights(chain), ar(0.2, seed=3)[chain], late()[chain], separator="   ")
    return write(path, *header, *(f"   {row}" for row in body))


def getdist(path, chain=0):
    write(Path(path).with_name("root.paramnames"), "mu*\t\\mu_{\\rm b} h^2")
    return cobaya(path, chain, header=())


def plain(path, chain=0):
    body = rows(np.arange(1000), late()[chain], ar(0.1, seed=4)[chain])
    return write(path, "draw,mu,sigma", *body)


CODA_NAMES = ["mu", "theta[1]", "theta[2]"]
# Each writer, with a name for the file of each chain.
PROGRAMS = {
    stan: "output_{}.csv",
    beast: "run{}.log",
    mrbayes: "primates.run{}.p",
    coda: "CODAchain{}.txt",
    cobaya: "run.{}.txt",
    getdist: "root_{}.txt",
    plain: "chain{}.csv",
}


def run_of(program, folder, chains=2):
    return [program(Path(folder, PROGRAMS[program].format(i + 1)), i) for i in range(chains)]
