"""Print docs/options.md from the commands' own declarations: python -m scripts.options_page > docs/options.md"""

import re
from collections import defaultdict
from collections.abc import Iterator

import click

from testbed.cli.main import testbed

HEAD = """\
# Commands and options

`python -m scripts.options_page` generates this page from the text that `--help` prints.

A method takes parameters as `name:key=value,key=value`, and your own is `file.py:function:key=value`. In Python and in
experiment files, an option is a keyword with `_` for `-`. Most switches have a `--no-` form.

## Options that most commands take
"""
COMMON = ("-n", "--encoding", "--encoding-errors")


def list_commands(group: click.Group, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from list_commands(command, f"{name} ")
        elif command:
            yield prefix + name, command


def describe(option: click.Option, context: click.Context) -> tuple[str, str]:
    """Return the option's usage and its help, in Markdown."""
    usage, text = option.get_help_record(context)
    text = re.sub(
        r"[;\[] ?[\d<=]*x[<>]=\d+]", lambda found: "]" * found[0].startswith(";"), text
    )  # Ranges are left out.
    text = re.sub(r"\s+\[default: (.*?)]", r" Default: \1.", text).replace("  [required]", " Required.")
    return re.sub(r"(INTEGER|FLOAT)( RANGE)?", "N", usage.split(" / ")[0]), text.strip()


def format_names(flags: list[str]) -> str:
    return ", ".join(f"`{flag}`" for flag in flags)


def make_page() -> str:
    """An option is described under the first command that has it. Later commands refer to that one."""
    common: dict[str, str] = {}
    owners: dict[tuple[str, str], str] = {}
    flags_of: dict[str, list[str]] = {}
    sections = []
    commands = dict(list_commands(testbed))
    for name in dict.fromkeys(["index", "run", *commands]):
        command, context = commands[name], click.Context(commands[name])
        lines, shared = [], defaultdict(list)
        options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
        for option in options:
            flag, (usage, text) = max(option.opts, key=len), describe(option, context)
            line = f"- `{usage}` {text}"
            if flag in COMMON and common.setdefault(flag, line).endswith(text):
                continue
            flags_of.setdefault(name, []).append(flag)
            if (owner := owners.setdefault((flag, text), name)) == name:
                lines.append(line)
            else:
                shared[owner].append(flag)
        # Where a command has most of the options of `run`, it is shorter to name those that it lacks.
        lacking = [flag for flag in flags_of.get("run", []) if flag not in flags_of.get(name, [])]
        if len(lacking) < len(shared.get("run", [])):
            shared = {owner: [flag for flag in flags if flag not in flags_of["run"]] for owner, flags in shared.items()}
            lines.append(f"- The other options of `run`, except {format_names(lacking)}.")
        lines += [f"- As for `{owner}`: {format_names(flags)}." for owner, flags in shared.items() if flags]
        arguments = " ".join(command.collect_usage_pieces(context)[1:])
        summary = " ".join(command.help.split("\b")[0].split())
        sections += [f"## `{f'testbed {name} {arguments}'.strip()}`", summary, "\n".join(lines)]
    return "\n\n".join(filter(None, [HEAD.rstrip(), "\n".join(common.values()), *sections]))


if __name__ == "__main__":
    print(make_page())
