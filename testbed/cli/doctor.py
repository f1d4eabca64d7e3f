import click

import testbed
from testbed.cli import options


@click.command("doctor")
@options.ranks
def command() -> int:
    """Check the installation, and that MPI and its launcher work together."""
    findings = testbed.doctor()
    for subject, detail, sound in findings:
        print(f"{subject:<13} {'' if sound else 'PROBLEM: '}{detail}")
    return 0 if all(finding.sound for finding in findings) else 1
