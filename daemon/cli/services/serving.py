"""Commands that serve: the HTTP API, and MCP."""

import ipaddress
import sys
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import gauges, keys
from minutebook.daemon.cli.options import AgentName, AsJson, Mark, open_installation, open_session
from minutebook.daemon.cli.output import report, say, warn
from minutebook.events.extras import require

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port. 0 picks a free one.")
    ] = 8420,
    mark: Mark = "",
    as_json: AsJson = False,
) -> None:
    """Serve the HTTP API, the proxy and the console, and keep background runs going."""
    from minutebook.daemon.api import maintenance, server
    from minutebook.daemon.api.app import create_app
    from minutebook.daemon.console import add_console
    from minutebook.daemon.proxy import add_proxy

    installation = open_installation()
    with server.listen(host, port) as listener:
        session, url = installation.session(), server.url_of(listener)
        http = create_app(session, installation.settings.api_rate)
        add_console(http)
        add_proxy(http, session)
        api = server.Server(http)
        gauges.report(session.store.engine)
        if all(key.revoked for key in keys.listed(session).keys):
            warn("Every route but /health needs a key. `minutebook keys create` makes one.")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            warn("Other machines can reach this address, in plain HTTP. Put TLS in front of it.")
        with installation.serving(url), maintenance.running(session):
            report({"api_url": url}, as_json, lambda _: say(f"Serving at {url}"))
            sys.stdout.flush()
            api.run([listener])


@app.command()
def mcp(agent: AgentName) -> None:
    """Offer an agent's memory to a model, as an MCP server on stdin and stdout."""
    require("mcp.server.mcpserver", extra="mcp", purpose="The MCP server")
    from minutebook.daemon.mcp.server import create_server

    create_server(open_session(), agent).run()
