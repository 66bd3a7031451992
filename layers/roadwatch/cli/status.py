"""`roadwatch status`, `jobs` and `reinfer`."""

from itertools import islice
from typing import Annotated

import typer

from roadwatch.cli.common import Json, Key, Url, connect, print_json, print_table, printable, say
from roadwatch.errors import BadInput

commands = typer.Typer()


@commands.command()
def status(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Count what is stored, and what is waiting."""
    counts = connect(url, key).call("GET", "/v1/status")
    if as_json:
        return print_json(counts)
    for name, value in counts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{count} {state}" for state, count in value.items()) or "none"
        elif isinstance(value, list):
            value = printable("; ".join(value)) or "none"
        print(f"{name.replace('_', ' '):16}{value}")


@commands.command()
def jobs(
    failed: Annotated[bool, typer.Option("--failed", help="Only those that failed.")] = False,
    limit: Annotated[int, typer.Option(min=1)] = 30,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """List the newest uploads, imports and exports."""
    every = connect(url, key).items("/v1/jobs", "jobs", status="failed" if failed else None)
    newest = list(islice(every, limit))
    if as_json:
        return print_json(newest)
    print_table(newest, ["created", "kind", "name", "status", "model_version", "error"])


@commands.command()
def reinfer(url: Url = None, key: Key = None) -> None:
    """Run the current models over the stored uploads that older ones analysed."""
    client = connect(url, key)
    result = client.wait(client.start_job("reinfer"))["result"]
    for kind, count in result["queued"].items():
        print(f"{kind}: {count} to analyse again with {result['models'][kind]}")
    if url:
        return say("The server is working through them: see roadwatch status.")
    from roadwatch.local import open_town
    from roadwatch.service.job_runner import run_due_jobs

    run_due_jobs(open_town(), for_s=float("inf"))
    failed = client.items("/v1/jobs", "jobs", status="failed")
    if count := sum(job["model_version"] is not None for job in failed):
        raise BadInput(f"{count} failed, and keep their old results: see roadwatch jobs --failed")
    say("Done. roadwatch fuse brings the sites up to date.")
