"""A command's options for a run are made from the fields of the stages."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import click

from testbed.cli import options
from testbed.errors import UserError, notes
from testbed.pipeline.option import Option
from testbed.pipeline.settings import DEFAULTS, SETTINGS

_PHRASE_WEIGHT = click.option(
    "--phrase-weight",
    type=click.FloatRange(min=0),
    metavar="W",
    help="Add those phrases with this weight instead of 1.",
)


def _in_range(declared: Option, context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    """Refuse a number before the index is opened, and by the option's name as it was typed."""
    if value is not None and not declared.type.accepts(value):
        raise click.BadParameter(f"it must be {declared.type.description}, not {value}")
    return value


def _last(context: click.Context, option: click.Parameter, methods: tuple[str, ...]) -> str | None:
    """Keep the last method and warn, since a user who repeats --rescore may expect both to be applied."""
    if len(set(methods)) > 1:
        notes.warning(f"Only the last {option.opts[0]} counts, which is {methods[-1]}. --stage adds another stage.")
    return methods[-1] if methods else None


def _click_option(name: str, declared: Option) -> options.Decorator:
    flag, help = "-k" if name == "k" else f"--{name.replace('_', '-')}", declared.help
    if isinstance(DEFAULTS.get(name), str) and "[default" not in help:
        help += f"  [default: {DEFAULTS[name]}]"
    more: dict[str, Any] = {"is_flag": False, "flag_value": declared.bare} if declared.bare else {}
    match declared.type.spelling:
        case "switch":
            return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=help)
        case "list":
            return options.list_option(flag, str(declared.metavar), help)
        case "repeated":
            more = {"multiple": True, "callback": lambda context, option, values: list(values) or None}
        case "text" if declared.type.names == "method":
            more |= {"multiple": True, "callback": _last}
        case "output":
            more = {"callback": options.output_file}
        case "whole" | "number":
            more = {
                "type": int if declared.type.spelling == "whole" else float,
                "callback": partial(_in_range, declared),
            }
    return click.option(flag, metavar=declared.metavar, help=help, **more)


def setting_options(names: Iterable[str], **helps: str) -> options.Decorator:
    """Give a command these settings. `helps` replace their usual help, as where the command has another default."""
    made = []
    for name, declared in SETTINGS.items():
        if name in names and declared.help:
            made.append(_click_option(name, declared._replace(help=helps.get(name, declared.help))))
            made += [_PHRASE_WEIGHT] * (name == "phrases")
    return options.together(*made)


def settings_of(typed: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords for the options that the user typed."""
    settings = options.given(typed)
    if "phrase_weight" in settings:
        if settings.get("phrases") is False:
            raise UserError("--phrase-weight adds phrases, and --no-phrases leaves them out; give only one of them")
        settings["phrases"] = settings.pop("phrase_weight")
    return settings
