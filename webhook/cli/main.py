"""The `podfit` command."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from webhook import __version__
from webhook.documents.errors import InputError
from webhook.model.text import suggestion

EXIT_BAD_INPUT = 2

# A command is imported only when it runs, so `check` never loads the server or the API client.
_MODULES = {
    "import": "import_",
    "audit": "audit.command",
    "explain": "explain.command",
    "gpus": "gpus",
    "check": "check",
    "serve": "serve",
    "monitor": "monitor",
    "doctor": "doctor",
    "schema": "schema",
    "completion": "completion",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        # Modules live until the exit, so garbage collection of them, now or later, wastes time.
        gc.disable()
        command: click.Command = import_module(f"{__package__}.{_MODULES[cmd_name]}").command
        gc.freeze()
        gc.enable()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            ctx.fail(f"{args[0]!r} is not a command{suggestion(args[0], _MODULES)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"podfit: {error}", err=True)
            ctx.exit(EXIT_BAD_INPUT)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # Otherwise Python complains when it flushes the output once more on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(128 + signal.SIGPIPE)
        except Exception as error:
            if os.environ.get("PODFIT_DEBUG"):
                raise
            # Python would exit 1, which a pipeline takes for a denial.
            click.echo(f"podfit: internal error: {error!r}; PODFIT_DEBUG=1 shows where", err=True)
            ctx.exit(EXIT_BAD_INPUT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="podfit", message="%(prog)s %(version)s")
@click.option("--kubeconfig", hidden=True)
@click.option("--context", hidden=True)
@click.option("-n", "--namespace", hidden=True)
@click.pass_context
def main(ctx: click.Context, /, **shared: str | None) -> None:
    """Find the pods that would stay Pending for ever, before they are created."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that is not UTF-8 gets escapes in place of ticks, and not a crash.
        sys.stdout.reconfigure(errors="backslashreplace")
    # As with kubectl, these flags may also stand before the command.
    given = {name: value for name, value in shared.items() if value}
    ctx.default_map = dict.fromkeys(_MODULES, given)
