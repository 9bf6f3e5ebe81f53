import logging
from pathlib import Path

import click

from jobflow.cli import options
from jobflow.cli.output import say
from jobflow.errors import import_extra
from jobflow.model.project import Project

_PEM_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8470, show_default=True, help="0 takes any free port."
)
@click.option("--cert", type=_PEM_FILE, help="Serve HTTPS with this PEM certificate chain.")
@click.option("--key", type=_PEM_FILE, help="The certificate's PEM private key.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this host name.")
@click.option("--insecure-http", is_flag=True, help="Allow a --host beyond loopback without TLS.")
@click.option(
    "--max-runs", type=click.IntRange(1), help="How many runs go at once: [server] maxRuns, or else 4."
)
@options.project
def serve(
    host: str,
    port: int,
    cert: Path | None,
    key: Path | None,
    allow_host: tuple[str, ...],
    insecure_http: bool,
    max_runs: int | None,
    folder: Path,
) -> None:
    """Serve the designer, the history and the HTTP API, and run the project's triggers."""
    if key and not cert:
        raise click.UsageError("--key needs --cert.")
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "server")
    from jobflow.server.context import Server
    from jobflow.server.listening import Address, listen

    project = Project.around(folder)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")

    def announce(url: str, link: str) -> None:
        if insecure_http and not cert:
            say("WARNING: there is no TLS. Whoever can watch the network can take over this server.")
        click.echo(
            f"Serving {project.root} at {url}\nLog in as an admin with this link, which works once:\n{link}"
        )

    with Server(project, max_runs) as server:
        listen(server, Address(host, port, allow_host, cert, key, insecure_http), announce)
