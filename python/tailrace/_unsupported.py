"""The names of the vendor's API that tailrace lacks. Using one raises an error that says so."""

from __future__ import annotations

from typing import NamedTuple, NoReturn, TypeVar

from tailrace.errors import UnsupportedError

T = TypeVar("T", bound=type)


class Gap(NamedTuple):
    topic: str
    names: str
    remedy: str = ""


# docs/compatibility.md has a row for each.
GAPS = (
    Gap("Kafka", "pf.read_kafka DataFrame.write_kafka"),
    Gap(
        "Other connectors",
        "pf.read_milvus pf.read_mns pf.read_paimon pf.read_sls pf.read_video_frames "
        "DataFrame.write_milvus DataFrame.write_paimon DataFrame.write_sls",
    ),
    Gap(
        "Printing with a limit", "DataFrame.write_print", 'Use `write_generic("print")`, or `show`.'
    ),
    Gap(
        "Catalogs",
        "pf.create_catalog pf.get_catalog pf.get_current_catalog pf.get_current_database "
        "pf.list_catalogs pf.list_databases pf.read_catalog_table pf.use_catalog pf.use_database "
        "DataFrame.write_catalog_table",
        'Read the table with `schema="infer"`.',
    ),
    Gap("SQL queries", "pf.sql", "`filter` and `call_sql` take SQL expressions."),
    Gap(
        "The Table API",
        "pf.from_table pf.get_or_create_table_environment pf.get_table_environment "
        "pf.set_table_environment DataFrame.to_table",
        "Settings go in `pf.config`.",
    ),
    Gap(
        "Windows",
        "pf.following pf.preceding DataFrame.cumulate DataFrame.hop DataFrame.session "
        "DataFrame.tumble",
        "For tumbling windows, group by the `floor` of a time.",
    ),
    Gap(
        "Sorting",
        "DataFrame.offset DataFrame.sort DataFrame.top_n",
        "`drop_duplicates` keeps each key's top row.",
    ),
    Gap(
        "Table functions",
        "pf.udtf DataFrame.explode DataFrame.flat_map DataFrame.join_lateral",
    ),
    Gap("Aggregate functions of your own", "pf.udaf"),
    Gap(
        "Set operations",
        "DataFrame.intersect DataFrame.intersect_all DataFrame.minus DataFrame.minus_all "
        "DataFrame.union",
        "Use `union_all` with `drop_duplicates`, or a semi or anti join.",
    ),
    Gap("NaN handling", "DataFrame.drop_nan DataFrame.fill_nan"),
    Gap("Repartitioning", "DataFrame.rebalance", "`parallelism.default` sets the threads."),
    Gap("Taking one batch", "DataFrame.take_batch", "Use `take` or `iter_batches`."),
    Gap(
        "Models and GPUs",
        "pf.DashScopeProvider pf.GPUInfo pf.GenericProvider pf.ModelProvider "
        "pf.OpenAICompatProvider pf.TritonProvider pf.extension pf.get_gpu_infos "
        "pf.list_model_providers pf.set_default_model_provider pf.set_model_provider DataFrame.llm",
        "Call the model from a `udf`.",
    ),
    Gap("Other types", "DataType.image DataType.tensor DataType.variant DataType.vector"),
)


class Unsupported:
    """Stands in for a function or a namespace, so that an import works and the use fails."""

    def __init__(self, name: str, gap: Gap) -> None:
        remedy = gap.remedy.replace("`", "") or "docs/compatibility.md lists what is."
        self._message = f"{name} is not supported by tailrace. {remedy}"

    def __call__(self, *_: object, **__: object) -> NoReturn:
        raise UnsupportedError(self._message)

    def __getattr__(self, name: str) -> Unsupported:
        if name.startswith("_"):
            raise AttributeError(name)
        return self


def _stand_ins(owner: str) -> dict[str, Unsupported]:
    return {
        name.removeprefix(f"{owner}."): Unsupported(name, gap)
        for gap in GAPS
        for name in gap.names.split()
        if name.startswith(f"{owner}.")
    }


def methods(owner: T) -> T:
    """Decorates a class with its stand-ins."""
    for name, stand_in in _stand_ins(owner.__name__).items():
        setattr(owner, name, stand_in)
    return owner


def module_attribute(name: str) -> Unsupported:
    try:
        return _stand_ins("pf")[name]
    except KeyError:
        raise AttributeError(f"module 'tailrace' has no attribute '{name}'") from None


def check_no_gpu(num_gpus: object, gpu_type: object) -> None:
    if num_gpus is not None or gpu_type is not None:
        raise UnsupportedError(
            "num_gpus and gpu_type are not supported by tailrace. Leave them out: a function runs "
            "in this process, and can use whichever GPU that has."
        )
