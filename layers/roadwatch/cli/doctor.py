"""`roadwatch doctor`."""

from typing import Annotated

import typer

from roadwatch.cli.common import Key, Url, connect, printable

commands = typer.Typer()


@commands.command()
def doctor(
    stack: Annotated[
        str | None, typer.Option(help="This AWS stack and its alarms, with your AWS credentials.")
    ] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Check this install, or a deployed stack, and say what to fix."""
    from roadwatch.local.checkup import Finding, check_install, check_service, check_site

    findings = []
    if stack:
        from roadwatch.aws.stack import Stack

        deployed = Stack(stack)
        url = url or deployed.url
        firing = [Finding(name, False, advice) for name, advice in deployed.alarms_firing()]
        findings += firing or [Finding("alarms", True, "none is firing")]
    findings += check_site(url) if url else check_install()
    findings += check_service(lambda: connect(url, key))
    for finding in findings:
        print(
            printable(f"{'ok ' if finding.healthy else 'FIX'}  {finding.subject}: {finding.detail}")
        )
    if not all(finding.healthy for finding in findings):
        raise typer.Exit(1)
