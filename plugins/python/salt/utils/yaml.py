"""PyYAML, with Salt's changes: a date stays text, and a leading zero does not mean octal."""

import collections
from typing import Any

import yaml
from yaml import YAMLError as YAMLError


class SaltYamlSafeLoader(yaml.SafeLoader): ...


class SafeOrderedDumper(yaml.SafeDumper): ...


def _integer(loader: yaml.SafeLoader, node: Any) -> int:
    return int(node.value) if node.value.isdigit() else int(loader.construct_yaml_int(node))


SaltYamlSafeLoader.add_constructor("tag:yaml.org,2002:int", _integer)
SaltYamlSafeLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
SafeOrderedDumper.add_representer(
    collections.OrderedDict, lambda dumper, it: dumper.represent_dict(list(it.items()))
)
SafeOrderedDumper.add_multi_representer(dict, yaml.SafeDumper.represent_dict)


def safe_load(stream: Any) -> Any:
    return yaml.load(stream, SaltYamlSafeLoader)


def safe_dump(data: Any, stream: Any = None, **options: Any) -> Any:
    options = {"allow_unicode": True, "default_flow_style": None} | options
    return yaml.dump(data, stream, SafeOrderedDumper, **options)


load, dump = safe_load, safe_dump
