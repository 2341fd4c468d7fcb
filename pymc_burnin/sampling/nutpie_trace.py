"""From nutpie's tables to labelled groups, without a second copy of every chain at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from arviz_base import dict_to_dataset

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.threads import in_threads
from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import Groups, few_draws_allowed, read_groups

Reader = Callable[[], list[Any]]  # copies one chain's tables of draws and of statistics


@few_draws_allowed()
def label_tables(
    sampler: Any, compiled: Any, readers: Sequence[Reader], rows: range, *, unconstrained: bool
) -> Groups:
    """Label these rows of each chain, as if one sampler had made them all."""
    transformed, shapes = compiled.reparameterized_names, internals.nutpie_shapes(compiled)
    names = {"posterior": [name for name in shapes if name not in transformed]}
    if transformed and unconstrained:
        names["unconstrained_posterior"] = transformed
    shape = (len(readers), len(rows))
    values = {name: np.empty(shape + shapes[name]) for own in names.values() for name in own}
    copies = (partial(_copy, read, rows, values, chain) for chain, read in enumerate(readers))
    dims, stats = zip(*in_threads(copies), strict=True)

    # The last copy of a chain that failed can be a draw behind its report.
    count = min(table.num_rows for table in stats)
    tuning = min(max(internals.nutpie_tuning_steps(sampler) - rows.start, 0), count)
    labels: dict[str, Any] = {"dims": dims[0], "coords": compiled.coords}
    groups = read_groups(internals.nutpie_statistics(sampler, [t.slice(0, count) for t in stats]))
    for prefix, part in (("warmup_", slice(tuning)), ("", slice(tuning, count))):
        for group, own in names.items():
            arrays = {name: values[name][:, part] for name in own}
            groups[prefix + group] = dict_to_dataset(arrays, sample_dims=SAMPLE_DIMS, **labels)
    return groups


def _copy(read: Reader, rows: range, values: dict[str, Any], chain: int) -> tuple[Any, Any]:
    """Fill in one chain's values, and return their dimensions and its statistics."""
    import pyarrow as pa  # type: ignore[import-untyped]

    tables, dims = read(), {}
    count = min(len(rows), tables[0].num_rows - rows.start)
    table, stats = (table.slice(rows.start, count) for table in tables)
    for name, array in values.items():
        column = table.column(name)
        flat = pa.array(column).flatten() if array.ndim > 2 else column
        array[chain, :count] = np.asarray(flat).reshape(count, *array.shape[2:])
        dims[name] = column.field.metadata.get(b"dims", b"").decode().split(",")[: array.ndim - 2]
    return dims, stats
