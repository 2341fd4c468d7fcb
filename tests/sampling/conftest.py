import functools

import numpy as np
import pymc as pm
import pytest


@pytest.fixture(scope="session")
def model():
    """Every kind of variable, with known means: 1 for `scale`, half the data for `x`."""
    with pm.Model(coords={"site": ["a", "b"]}) as model:
        noise = pm.Data("noise", np.ones(2), dims="site")
        scale = pm.Gamma("scale", 10, 10)
        x = pm.Normal("x", dims="site")
        pm.Deterministic("product", scale * x, dims="site")
        pm.Normal("y", x, noise, observed=[2.0, -4.0], dims="site")
    return model


@pytest.fixture(scope="session")
def normal():
    with pm.Model() as model:
        pm.Normal("x", 3, 2)
    return model


@pytest.fixture(scope="session")
def quick(normal):
    """Arguments for a cheap run. `pb.sample` leaves the step as it found it."""
    step = pm.Slice(model=normal)
    common = {"tune": 50, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
    return {"model": normal, "step": step, **common}


@pytest.fixture(scope="session")
def whole():
    """Return every draw of a variable that a result holds, the burn-in first."""

    def draws(result, name="x"):
        return np.concatenate(
            [result[group][name] for group in ("burnin_posterior", "posterior")], 1
        )

    return draws


@pytest.fixture(scope="session")
def nutpie():
    """The real nutpie, made to compile each model only once."""
    import nutpie

    compile_once = functools.cache(nutpie.compile_pymc_model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nutpie, "compile_pymc_model", lambda model, **_: compile_once(model))
        yield nutpie


@pytest.fixture(scope="session")
def layout():
    """Return all that a result holds but its draws."""

    def describe(result):
        return {
            group: {
                name: (values.dims, values.dtype, None if "draw" in values.dims else values.shape)
                for name, values in result[group].variables.items()
            }
            for group in result
            if not group.startswith("burnin_")
        }

    return describe
