"""Brings a configuration into line with a wanted one, and records each change by its path."""

from itertools import zip_longest
from typing import Any


def compare_and_update_config(
    config: Any, update_config: Any, changes: dict[str, Any], namespace: str = ""
) -> Any:
    """A dictionary keeps the keys that `config` does not name. A list takes `config`'s length."""

    def descend(wanted: Any, present: Any, path: str) -> Any:
        return compare_and_update_config(wanted, present, changes, path)

    if update_config and isinstance(config, dict) and isinstance(update_config, dict):
        for key, wanted in config.items():
            path = f"{namespace}.{key}" if namespace else key
            update_config[key] = descend(wanted, update_config.get(key), path)
    elif update_config and isinstance(config, list) and isinstance(update_config, list):
        pairs = enumerate(zip_longest(config, update_config))
        items = [descend(*pair, f"{namespace}[{index}]") for index, pair in pairs]
        update_config[:] = items[: len(config)]
    else:
        both_empty = isinstance(config, dict | list) and not config and not update_config
        if config != update_config and not both_empty:
            changes[namespace] = {"new": config, "old": update_config}
        return config
    return update_config
