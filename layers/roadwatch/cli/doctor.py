"""`roadwatch doctor`."""

import typer

from roadwatch.cli.common import Key, Url, connect, printable

commands = typer.Typer()


@commands.command()
def doctor(url: Url = None, key: Key = None) -> None:
    """Check this install, or a deployed stack, and say what to fix."""
    from roadwatch.local.checkup import check_install, check_service, check_site

    findings = [*check_site(url)] if url else [*check_install()]
    findings += check_service(lambda: connect(url, key))
    for finding in findings:
        print(
            printable(f"{'ok ' if finding.healthy else 'FIX'}  {finding.subject}: {finding.detail}")
        )
    if not all(finding.healthy for finding in findings):
        raise typer.Exit(1)
