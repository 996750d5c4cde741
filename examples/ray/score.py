"""Scores a large CSV or Parquet file, or a folder of them, with a turnout export on Ray Data."""

import argparse
import os
import site
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
import turnout_onnx  # noqa: E402

DECISION = pa.schema(
    {
        "status": pa.string(),
        "intent": pa.string(),
        "intents": pa.list_(pa.string()),
        "guess": pa.string(),
        "confidence": pa.float64(),
        "rung": pa.string(),
    }
)


class Scorer:
    """An actor that loads the router once and adds a decision's fields to each row."""

    def __init__(self, folder: str, column: str) -> None:
        self.router, self.column = turnout_onnx.Router(folder, threads=1), column

    def __call__(self, rows: pa.Table) -> pa.Table:
        texts = [text or "" for text in rows[self.column].to_pylist()]
        decisions = pa.Table.from_pylist(self.router.route(texts), DECISION)
        for name in DECISION.names:
            rows = rows.append_column(f"route_{name}", decisions[name])
        return rows


def stay_on_loopback(home: str) -> None:
    """Keeps a local cluster off the network. Ray reads these settings when it is imported."""
    # Even with usage stats off, Ray asks the clouds' metadata services unless this file is in the home folder.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        PYTHONUSERBASE=site.getuserbase(),
        HOME=home,
        USERPROFILE=home,
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system: use 127.0.0.1, and do not probe for another address.
    )


def score(args: argparse.Namespace) -> None:
    import ray

    ray.cloudpickle.register_pickle_by_value(turnout_onnx)  # Workers then need no copy of that file.
    if args.address:
        ray.init(address=args.address, runtime_env={"env_vars": {"ORT_DISABLE_TELEMETRY": "1"}})
    else:
        ray.init(address="local", num_cpus=args.workers + 1, include_dashboard=False)
    try:
        if args.parquet or args.input.endswith(".parquet"):
            rows = ray.data.read_parquet(args.input)
        else:
            rows = ray.data.read_csv(
                args.input,
                parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
                convert_options=pyarrow.csv.ConvertOptions(default_column_type=pa.string()),
            )
        rows.map_batches(
            Scorer,
            fn_constructor_args=(os.path.abspath(args.export), args.column),
            compute=ray.data.ActorPoolStrategy(size=args.workers),
            batch_size=1024,
            batch_format="pyarrow",
            num_cpus=1,
        ).write_parquet(args.output, mode=ray.data.SaveMode.ERROR)
    finally:
        ray.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", help="the folder that `turnout export` wrote, at the same path on every node")
    parser.add_argument("input")
    parser.add_argument("output", help="a new folder for Parquet files")
    parser.add_argument("--column", default="text", help="the column that holds the requests")
    parser.add_argument("--parquet", action="store_true", help="read Parquet, whatever the input's name")
    parser.add_argument("--workers", type=int, default=2, help="actors, of one core each")
    parser.add_argument("--address", help="a running cluster; without it, one is started on 127.0.0.1")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.address:
            stay_on_loopback(scratch)
        score(arguments)
