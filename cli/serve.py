from pathlib import Path
from typing import Annotated

import typer


def command(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Strand folders.", show_default=False)
    ],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For gRPC. Port 0 picks a free one.")
    ] = "127.0.0.1:50051",
    web: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="For the operator page. [default: 127.0.0.1:8050]"),
    ] = None,
    web_name: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further host name that the page answers to."),
    ] = None,
    no_web: Annotated[bool, typer.Option("--no-web", help="Serve no page.")] = False,
    metrics: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Give Prometheus metrics here.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="The server's certificate (PEM).")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key (PEM).")] = None,
    client_ca: Annotated[
        Path | None, typer.Option(help="Callers need a certificate signed by this authority.")
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(help="Callers need the token in this file. [default: $SINTERWISE_TOKEN]"),
    ] = None,
) -> None:
    """Answer for one or more strands over gRPC, and serve the operator page.

    An address that other machines can reach needs TLS, and a token or client certificates.
    """
    from contextlib import ExitStack

    from sinterwise.cli.console import open_folder, say
    from sinterwise.errors import InputError
    from sinterwise.server.access import WEB_ADDRESS, Access, Address, read_token
    from sinterwise.server.process import dedicate_process, wait_for_stop

    if no_web and web:
        raise InputError("give either --web or --no-web")
    access = Access(tls_cert, tls_key, client_ca, read_token(token_file))
    address, metrics_address = Address.parse(listen), Address.parse(metrics) if metrics else None
    for wanted in filter(None, (address, metrics_address, web and Address.parse(web))):
        access.check(wanted)

    from sinterwise.server.running import serving
    from sinterwise.web.launch import serving_page

    for directory in directories:
        open_folder(directory)
    with dedicate_process(), ExitStack() as stack:

        def page(at: object) -> str:
            return stack.enter_context(
                serving_page(directories, str(at), access, names=web_name or ())
            )

        server = stack.enter_context(
            serving(directories, address, access, metrics_address=metrics_address)
        )
        lines = [f"gRPC: {server.address}"]
        if not no_web:
            try:
                lines.append(f"Page: {page(web or WEB_ADDRESS)}")
            except InputError:
                if web:
                    raise
                lines.append(f"Page: {page(WEB_ADDRESS._replace(port=0))} ({WEB_ADDRESS} is taken)")
        if server.metrics_address:
            scheme = "https" if tls_cert else "http"
            lines.append(f"Metrics: {scheme}://{server.metrics_address}/metrics")
        names = ", ".join(served.name for served in server.strands if served.serving)
        say("\n".join((f"Serving {names}. Ctrl-C stops.", *lines)))
        wait_for_stop()
