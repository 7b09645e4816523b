"""`tailrace completion`: the script that has a shell complete commands and options."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for a shell's completion.

    \b
    Examples:
      eval "$(tailrace completion bash)"    # in ~/.bashrc; the same for zsh
      tailrace completion fish > ~/.config/fish/completions/tailrace.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(
        completer(context.find_root().command, {}, "tailrace", "_TAILRACE_COMPLETE").source()
    )
