"""Times one Dask worker against two, on rows and on pieces: `python -m tests.bench.cluster [ROWS]`.

Each worker has one thread, in BLAS too. The client's CPU time, which includes the scheduler's and the compiler's,
is the part that more workers cannot shorten.
"""

import sys
import tempfile
import time
from pathlib import Path

import bncompile
from bncompile.cluster import connect, distribute
from tests.bench.score import write_cases
from tests.corpus import CORPUS


def workers_cpu(client):
    return sum(client.run(time.process_time).values())


def compare(title, job):
    times = []
    for workers in 1, 2:
        with connect(workers=workers) as client:
            start, cpu, busy = time.perf_counter(), time.process_time(), workers_cpu(client)
            job(client)
            times.append(time.perf_counter() - start)
            cpu, busy = time.process_time() - cpu, workers_cpu(client) - busy
            print(f"{title}, {workers} worker(s): {times[-1]:.1f} s; CPU: client {cpu:.1f} s, workers {busy:.1f} s")
    print(f"{title}: two workers are {times[0] / times[1]:.2f} times as fast", flush=True)


def main():
    rows = int(sys.argv[1]) if sys.argv[1:] else 200_000
    with tempfile.TemporaryDirectory() as name:
        network, cases = bncompile.read_network(CORPUS / "networks/andes.bif.gz"), Path(name, "cases.csv")
        target = network.variables[0].name
        write_cases(network, cases, rows, target)
        compare(
            f"{rows:,} rows of andes",
            lambda client: bncompile.score(network, cases, Path(name, "out.csv"), targets=target, client=client),
        )

    conditioned = bncompile.compile(CORPUS / "networks/munin1.bif.gz", max_memory="1MB", effort=1)

    def pieces(client):
        with distribute(conditioned, client) as model:
            for _ in range(max(rows // 10_000, 1)):
                model.marginals()

    compare(f"{conditioned.compiled.variants[0].circuit.pieces:,} pieces of munin1", pieces)


if __name__ == "__main__":
    main()
