"""The variants of a pipeline that each lack one thing: a plugin, or an option that is on."""

import configparser
import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.contestant import Engine

ROOT = Path(__file__).parent.parent


def _read_pipeline(engine: Engine) -> configparser.ConfigParser:
    name = engine.pipeline or "pipeline"
    path = Path(name) if Path(name).is_file() else ROOT / "conf" / f"{name}.ini"
    ini = configparser.ConfigParser(inline_comment_prefixes=(";", "#"), interpolation=None)
    ini.read_string(path.read_text(encoding="utf-8-sig"))
    for setting, value in engine.settings.items():
        section, _, key = setting.rpartition(".")
        ini.read_dict({section: {key: value}})
    return ini


def _switches(engine: Engine) -> Iterator[tuple[str, str, str]]:
    """The plugin, key and default of each option that is true or false."""
    command = [str(ROOT / "build" / "cli" / "plait"), "plugins", "--json"]
    command += ["--pipeline", engine.pipeline] if engine.pipeline else []
    for plugin in json.loads(subprocess.check_output(command))["plugins"]:
        for option in plugin.get("options", []):
            if option["takes"] == "true or false":
                yield plugin["name"], option["key"], option["default"]


def changed(engine: Engine, label: str, settings: dict[str, str]) -> Engine:
    return replace(engine, label=label, settings={**engine.settings, **settings})


def variants(engine: Engine) -> Iterator[Engine]:
    ini = _read_pipeline(engine)
    lists = {key: ini["pipeline"][key].replace(",", " ").split() for key in ("passes", "kernels")}
    # The last provider is the one that accepts everything.
    names = dict.fromkeys(lists["passes"] + lists["kernels"][:-1])
    for name in names:
        remaining = {
            f"pipeline.{key}": " ".join(word for word in words if word != name)
            for key, words in lists.items()
        }
        yield changed(engine, f"without {name}", remaining)
    for plugin, key, default in _switches(engine):
        if plugin in names and ini.get(plugin, key, fallback=default) == "true":
            yield changed(engine, f"{plugin}.{key}=false", {f"{plugin}.{key}": "false"})
