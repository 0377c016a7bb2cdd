"""Reads and validates a metrics file, without touching the database."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from deskhand.errors import ConfigError, suggest
from deskhand.metrics.formula import MAX_TERMS, names_in
from deskhand.metrics.model import TIME_UNITS, Dimension, Entry, Join, Metric, Model, spelling
from deskhand.toolcalls.ledger import EVERY_ROLE

_SECTIONS: dict[object, type[Entry]] = {"metrics": Metric, "dimensions": Dimension, "joins": Join}
_EXAMPLE = "as in `metrics: {orders: {table: orders, count: id}}`"


class _Loader(yaml.BaseLoader):
    """Keeps each value as text, so that `no` and `007` stay as written, and rejects duplicate keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is there twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return {
            key: value
            for key, value in mapping.items()
            if not (value == "" and key in (*_SECTIONS, "row_filters"))
        }


def read(path: Path) -> Model:
    return parse(text_of(path), path)


def text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise ConfigError(
            f"Cannot read {path} ({error.strerror}); `deskhand metrics init` drafts one."
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str, path: Path) -> Model:
    try:
        model = Model.model_validate(yaml.load(text, _Loader) or {})
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply. Write each entry as `key: value` pairs.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path}, line {line}: {error.problem}. Check the names and the spaces (plain ones, not tabs or "
            "no-break spaces), and put quotes around text that holds a colon or starts with a symbol."
        ) from None
    except yaml.YAMLError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        raise ConfigError(f"{path}, {_explain(error)}") from None
    if problem := next(_contradictions(model), None):
        raise ConfigError(f"{path}, {problem}")
    return model


def _explain(error: ValidationError) -> str:
    # A misspelt key also makes the right one missing, and is the more useful error to report.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    at = problem["loc"]
    entry = ".".join(str(part + 1 if isinstance(part, int) else part) for part in at) or "top level"
    if problem["type"] == "extra_forbidden":
        fields = (_SECTIONS[at[0]] if len(at) > 1 else Model).model_fields
        advice = suggest(str(at[-1]), [field.alias or name for name, field in fields.items()])
        if problem["input"] == "":
            advice += " Inside { }, text with a comma needs quotes."
        return f"{entry}: there is no such key. {advice}"
    if at in ((), ("metrics",)):
        return f"{entry}: define at least one metric, {_EXAMPLE}."
    if at[0] == "row_filters":
        entry = ".".join(map(str, at[:3]))
        return f"{entry}: list the values that each role sees, as in `manager_canada: {{country: [Canada]}}`."
    if "ratio" in at[2:]:
        return f"{entry}: name two metrics, as in `ratio: [revenue, orders]`."
    if problem["type"] == "missing":
        return f"{entry}: this key is missing. Add it."
    if problem["type"] in ("model_type", "dict_type"):
        return f"{entry}: write `key: value` pairs here, with a space after each colon."
    return f"{entry}: {problem['msg'].removeprefix('Value error, ')}."


def _formula_problems(model: Model) -> Iterator[str]:
    entries = {}
    for name, metric in model.metrics.items():
        if metric.calculation:
            entries[name] = f"metrics.{name}.{'ratio' if metric.ratio else 'formula'}"
            for part in names_in(metric.calculation):
                if part not in model.metrics:
                    yield f"{entries[name]}: {part!r} is not a metric. {suggest(part, model.metrics)}"
    used = {name: list(islice(model.uses(name), 1, MAX_TERMS + 2)) for name in entries}
    for name, parts in used.items():
        if name in parts:
            yield f"{entries[name]}: it depends on itself. Work it out from other metrics."
    for name, parts in used.items():
        if len(parts) > MAX_TERMS:
            yield f"{entries[name]}: written out, it names over {MAX_TERMS} metrics. Make it shorter."


def _contradictions(model: Model) -> Iterator[str]:
    yield from _formula_problems(model)
    for name, metric in model.metrics.items():
        if name in model.dimension_words:
            yield f"metrics.{name}: a dimension has this name too. Rename the metric."
        if (dimension := metric.never_mix) and dimension not in model.dimensions:
            yield f"metrics.{name}.never_mix: {dimension!r} is no dimension. {suggest(dimension, model.dimensions)}"
    for role, kept in model.row_filters.items():
        if role in ("", EVERY_ROLE) or "," in role:
            yield f"row_filters: {role!r} is not one role. Give each role an entry of its own."
        for name in kept:
            if name not in model.dimensions:
                yield f"row_filters.{role}: {name!r} is no dimension. {suggest(name, model.dimensions)}"
    for name in model.dimensions.keys() & TIME_UNITS.keys():
        yield f"dimensions.{name}: this one is built in, from each metric's `time`. Remove or rename it."
    for section, names in (("metrics", model.metric_words), ("dimensions", model.dimension_words)):
        owners: dict[str, str] = {}
        for name, words in names.items():
            for word in (name, *words):
                if (owner := owners.setdefault(spelling(word), name)) != name and name not in TIME_UNITS:
                    yield f"{section}.{name}: {word!r} already means {owner!r}. Keep it for one of them."
