"""The native target: the NumPy module with the C runtime's source in it, and that source built as a library."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bncompile.codegen.c.runtime import runtime_source
from bncompile.codegen.python import ModuleBackend, assemble_module, string_literal
from bncompile.errors import CompileError
from bncompile.runtime.backends.native.backend import NativeBackend
from bncompile.runtime.backends.native.library import BuildError
from bncompile.runtime.backends.native.shipped import ShippedLibrary, library_path
from bncompile.runtime.compiled import Compiled


def native_source() -> str:
    """Return the C source of the library that Python loads."""
    return runtime_source("exports.c")


def native_backend() -> NativeBackend:
    """Return the back end, once this machine has shown that it can build it."""
    with _as_compile_error():
        return NativeBackend(native_source())


def native_module_source(compiled: Compiled, command: str, output: Path) -> str:
    """Return a module that loads its library, or else builds its C source. `command` is the one that makes it."""
    backend = ModuleBackend(
        NativeBackend,
        requirements="It needs NumPy, and the .so beside it or a C compiler.",
        arguments="_C_SOURCE, shipped=_SHIPPED",
        data=f"\n_C_SOURCE = {string_literal(native_source())}\n"
        f'_SHIPPED = ShippedLibrary.beside(globals().get("__file__"), {output.name!a})\n',
        methods=(ShippedLibrary.beside.__name__,),
    )
    return assemble_module(compiled, command, backend)


def library_file(module: Path) -> dict[Path, bytes]:
    """Return the place and the contents of the library that goes with a module."""
    from bncompile.codegen.shipping import portable_library

    with _as_compile_error():
        return {library_path(module): portable_library(native_source())}


@contextmanager
def _as_compile_error() -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        raise CompileError(str(error)) from None
