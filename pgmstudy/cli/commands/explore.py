"""`pgmstudy explore`: a network that you can click."""

import webbrowser
from threading import Thread
from typing import Annotated

import typer

from pgmstudy.cli import asking, options
from pgmstudy.cli.console import note, say


def explore(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A model file, the results folder of compare or discover, a bnlearn network's name such as alarm, "
            "or sinus.",
        ),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    encoding: options.Encoding = None,
) -> None:
    """Open a page on which you click what you know and watch the rest of the network change. Ctrl-C ends it."""
    from pgmstudy.report.explorer.server import HOST, explorer_server

    network, title = asking.network_and_title(model, encoding)
    server = explorer_server(network, title, port)
    address = f"http://{HOST}:{server.port}/"
    say(address)
    note("Press Ctrl-C to stop.")
    if not no_browser:
        # Opening returns only when a browser in the terminal is closed, and that needs its page first.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()
