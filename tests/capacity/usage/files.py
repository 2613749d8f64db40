T = 1_776_092_400  # 2026-04-13 15:00 UTC


def rows(offsets, **columns):
    """Columns for one workload, at these seconds after T. A single value stands for every row."""
    columns = {"workload": "api", "time": [T + offset for offset in offsets], "cpu_cores": 0.5} | columns
    return {name: cells if isinstance(cells, list) else [cells] * len(offsets) for name, cells in columns.items()}


def contents(usage):
    return [
        (
            name,
            environment,
            list(samples.runs),
            samples.run.tolist(),
            samples.time.tolist(),
            samples.seconds.tolist(),
            {column: repr(values.tolist()) for column, values in samples.values.items()},
        )
        for name, environment, samples in usage
    ]
