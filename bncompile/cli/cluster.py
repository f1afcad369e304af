"""The options that put a command on a Dask cluster."""

from typing import Annotated

from typer import Option

Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
Workers = Annotated[int | None, Option(metavar="N", help="Run on N new Dask workers on this machine.")]
