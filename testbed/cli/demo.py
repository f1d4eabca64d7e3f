from pathlib import Path

import click

import testbed
from testbed.cli import options
from testbed.errors import notes

# In the checkout these files are links. A wheel has copies of them.
_BUNDLED = Path(testbed.__file__).with_name("bundled")


@click.command("demo")
@click.argument("folder")
@options.ranks
def command(folder: str) -> None:
    """Copy the demo collection and the example experiments into FOLDER."""
    from testbed.formats.outputs import Output

    def output_for(source: Path) -> Output:
        target = Path(folder, source.relative_to(_BUNDLED))
        return Output(target, is_ours=lambda path: path.read_bytes() == source.read_bytes())

    outputs = {source: output_for(source) for source in sorted(_BUNDLED.glob("*/*"))}
    for output in outputs.values():
        output.check()
    for source, output in outputs.items():
        output.write(source.read_bytes)
    notes.info(f"{folder} now has demo/, topics/, qrels/ and experiments/.")
