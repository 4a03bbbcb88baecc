import typer

import minutebook
from minutebook.daemon.cli import app, catalog
from tests.support.cli import Cli


def unexplained(command):
    for parameter in command.params:
        if not (parameter.help or parameter.hidden or command.hidden):
            yield f"{command.name} {parameter.name}"
    for subcommand in getattr(command, "commands", {}).values():
        yield from unexplained(subcommand)


def test_every_argument_and_option_has_help():
    assert list(unexplained(typer.main.get_command(app))) == []


def test_the_catalog_names_every_command_of_every_module():
    for modules in catalog.PANELS.values():
        for module, names in modules.items():
            assert tuple(catalog.commands_of(module)) == names


def test_the_version_is_printed():
    assert Cli().text("--version") == f"minutebook {minutebook.__version__}\n"
