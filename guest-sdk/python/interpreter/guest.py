"""The interpreter: a component that runs the script attached to it.

The top level of this module runs once, when the component is built, and sees no script.
"""

# Whatever a script raises goes to the host.
# ruff: noqa: BLE001

import gc
import logging
import random
import sys
from functools import cache, partial
from importlib.util import module_from_spec
from pathlib import Path

import files
import mgp  # noqa: F401 (imported here to be in the component)
import tzdata  # type: ignore[import-untyped]
from batch import unpack
from componentize_py_types import Err
from errors import describe, refuse
from output import Output
from sluicebox import Message, Misconfigured, Rejection, settings
from sluicebox.function import SHAPE, Shape
from wit_world import exports
from wit_world.exports import transform as wit
from wit_world.imports import host


class HostLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = host.Level(min(max(record.levelno // 10 - 1, 0), 3))
        host.log(level, self.format(record).encode(errors="replace").decode())


@cache
def load() -> dict[str, Shape]:
    """Runs the script, and finds its functions."""
    random.seed()
    settings.update(host.settings())
    names = host.attachments()
    for index, name in enumerate(names):
        files.add(name, partial(host.attachment, index))
    spec = files.spec("__transform__", names[0])
    script = sys.modules[spec.name] = module_from_spec(spec)
    try:
        files.Loader(spec.name, names[0]).exec_module(script)
    except Misconfigured as error:
        host.give_up(
            f"{error}. A script also loads with no settings, so read this one inside "
            "the function, or give it a default"
        )
    except BaseException as error:
        host.give_up(describe(error))
    shapes = (
        (name, getattr(value, SHAPE, None)) for name, value in vars(script).items()
    )
    functions = {name: shape for name, shape in shapes if isinstance(shape, Shape)}
    if not functions:
        host.give_up(
            f"{names[0]} has no transform. Mark a function with @sluicebox.transform, "
            "@sluicebox.batch_transform or @mgp.transformation"
        )
    return functions


def run(shape: Shape, messages: list[Message]) -> Output:
    output, function = Output(), shape.call
    if shape.takes_batch:
        output.add(function(messages), -1)
        return output
    for index, message in enumerate(messages):
        try:
            output.add(function(message), index)
        except Misconfigured:
            raise
        except Exception as error:
            output.reject(index, error)
    return output


class Transform(exports.Transform):
    def functions(self) -> list[wit.Function]:
        return [wit.Function(name, wit.Encoding.JSON) for name in load()]

    def apply(self, name: str, batch: wit.Batch) -> wit.Output:
        try:
            return run(load()[name], unpack(batch)).pack()
        except Misconfigured as error:
            raise Err(wit.Failure_Misconfigured(describe(error))) from None
        except BaseException as error:
            if isinstance(error, Rejection):
                host.working_on(error.message.batch_index)
            raise Err(wit.Failure_Failed(describe(error))) from None


files.keep(Path(files.STANDARD), files.STANDARD)
files.keep(Path(tzdata.__file__).parent, f"{files.STANDARD}/tzdata")
del sys.modules["tzdata"]
# A script may have modules of its own with these names.
for _name in ("files", "batch", "errors", "output", "encode"):
    del sys.modules[_name]
files.take_over()
logging.basicConfig(handlers=[HostLog()], level=logging.DEBUG, format="%(message)s")
sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
sys.addaudithook(refuse)
# Collections then leave the interpreter's own objects alone, and their pages shared.
gc.freeze()
