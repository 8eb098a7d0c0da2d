"""Every argument and option of the command line, one to a line."""

from typer.main import get_command

from annotator.cli.app import app


def commands(command=None, path=()):
    for name, child in getattr(command or get_command(app), "commands", {}).items():
        if hasattr(child, "commands"):
            yield from commands(child, (*path, name))
        else:
            yield " ".join((*path, name)), child


def _facts(parameter):
    facts = {
        "metavar": parameter.metavar,
        "switch": getattr(parameter, "is_flag", None) or None,
        "values": "many" if parameter.multiple or parameter.nargs < 0 else None,
        "required": parameter.required or None,
        "default": parameter.default,
        "env": parameter.envvar,
    }
    return " ".join(f"{key}={value}" for key, value in facts.items() if value is not None)


def surface():
    for name, command in [("annotator", get_command(app)), *commands()]:
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            called = arguments.index(each) if each in arguments else "/".join(each.opts + each.secondary_opts)
            yield f"{name}: {called} {_facts(each)}"
