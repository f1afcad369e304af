"""Times logic queries: `python -m tests.bench.logic [answers] [ladders] [problog] [graphillion] [far]`.

Every measurement is a process of its own. `answers` is timed from outside, start-up included. The others time
the work in process, once the libraries are imported, on both sides.
"""

import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np

import bncompile
import bncompile.logic.syntax.parser
from bncompile.logic import load_graph
from tests.corpus import CORPUS
from tests.logic import families

QUERIES = CORPUS / "queries"
CORNERS = "q = linked(first, last, vertices, {edge e | true(e)})"
PEER_SECONDS = 30
MAX_GIGABYTES = 5
LINKED = {
    "alarm": ("INTUBATION", "BP", lambda state: state not in ("NORMAL", "FALSE")),
    "hepar2": ("gallstones", "itching", lambda state: state != "absent"),
    "win95pts": ("AppOK", "Problem1", lambda state: state in ("Yes", "Correct", "Normal_Output")),
    "sites6": ("first", "last", lambda state: state == "true"),
    "sites8": ("first", "last", lambda state: state == "true"),
}


def apart(function, *arguments, timeout=120):
    """The result of a call in a new process, or None if it runs out of time or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=confine) as pool:
        group = pool.submit(os.getpid).result()
        try:
            return pool.submit(function, *arguments).result(timeout)
        except TimeoutError:
            # ProbLog's knowledge compiler is a child process, which would otherwise run on.
            os.killpg(group, signal.SIGKILL)
        except (BrokenProcessPool, MemoryError):
            pass
    return None


def confine():
    os.setpgrp()
    resource.setrlimit(resource.RLIMIT_AS, (MAX_GIGABYTES << 30, MAX_GIGABYTES << 30))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def answers():
    times = []
    for answer in map(json.loads, (QUERIES / "answers.jsonl").read_text().splitlines()):
        command = [sys.executable, "-m", "bncompile", "infer", answer["network"], answer["query"], "--json"]
        command += ["--query", answer["queries"], *(["--graph", answer["graph"]] if "graph" in answer else [])]
        command += [f"--evidence={name}={state}" for name, state in answer["evidence"].items()]
        result, seconds = timed(subprocess.run, command, cwd=QUERIES, capture_output=True, check=True)
        found = json.loads(result.stdout)["marginals"][answer["query"]]["true"]
        assert abs(found - answer["probability"]) <= 1e-9 * answer["probability"], (answer, found)
        times.append((seconds, answer["network"], answer["query"]))
    times.sort(reverse=True)
    print(f"{len(times)} answers are right; median {times[len(times) // 2][0]:.2f} s; the slowest:")
    for seconds, network, query in times[:5]:
        print(f"  {seconds:5.2f} s  {query} on {network}")


def random_grid(rows, columns, worst):
    topology = families.grid(rows, columns)
    chances = np.random.default_rng(0).uniform(worst, 0.999, topology.number_of_edges())
    return topology, chances


def corners(rows, columns, worst=0.5):
    """The probability, seconds to compile and answer, seconds for a further case, and megabytes added."""
    topology, chances = random_grid(rows, columns, worst)
    network, before = families.with_random_links(topology, chances), peak_megabytes()
    model, compiling = timed(bncompile.compile, network, query=CORNERS, graph=topology, targets=["q"])
    posterior, first = timed(model.posterior, "q")
    cases = [{v.name: {"true": 1 + i / 10, "false": 1} for v in network.variables} for i in range(1, 6)]
    further = np.median([timed(model.posterior, "q", case)[1] for case in cases])
    return posterior["true"], compiling + first, further, peak_megabytes() - before


def ladders():
    for vertices in (1_000, 10_000):
        _, seconds, further, megabytes = apart(corners, 2, vertices // 2, 0.98)
        print(f"ladder of {vertices:6,}: {seconds:5.2f} s, {megabytes:4.0f} MB, {1000 * further:.1f} ms a further case")


def by_graphillion(side, traversal):
    from graphillion import GraphSet

    topology, chances = random_grid(side, side, 0.5)
    edges = list(topology.edges)
    GraphSet.set_universe(edges, traversal=traversal)
    return timed(GraphSet.reliability, dict(zip(edges, chances.tolist())), ["first", "last"])


def graphillion():
    for side in (9, 10):
        ours, compiling, further, _ = apart(corners, side, side)
        peers = [apart(by_graphillion, side, traversal) for traversal in ("greedy", "bfs", "as-is")]
        if not any(peers):
            print(f"{side}x{side}: compiling {compiling:.2f} s; Graphillion gives no answer in {MAX_GIGABYTES} GB")
            continue
        theirs, run = min(filter(None, peers), key=lambda peer: peer[1])
        assert abs(ours - theirs) <= 1e-9 * ours
        print(
            f"{side}x{side}: Graphillion {run:.2f} s; compiling {compiling:.2f} s ({compiling / run:.2f} times that); "
            f"a further case {1000 * further:.1f} ms ({run / further:.0f} times as fast)"
        )


def files_of(name):
    if name.startswith("sites"):
        return QUERIES / f"{name}.bif", QUERIES / f"{name}.csv", QUERIES / "sites.mso", "corners"
    return CORPUS / f"networks/{name}.bif.gz", None, QUERIES / f"{name}.mso", "linked"


def linked(name):
    network, graph, queries, query = files_of(name)

    def answer():
        return bncompile.compile(network, query=queries, graph=graph, targets=[query]).posterior(query)["true"]

    return timed(answer)


def problog_program(name):
    """An annotated disjunction for each row of each table, and reachability as a recursive rule."""
    path, edges, *_ = files_of(name)
    network, (source, target, is_on) = bncompile.read_network(path), LINKED[name]
    graph, lines = load_graph(edges, network), []
    for v, factor in enumerate(network.factors):
        for row in np.ndindex(*factor.table.shape[:-1]):
            heads = "; ".join(f"{p:.15f}::x({v},{s})" for s, p in enumerate(factor.table[row]) if p)
            body = ", ".join(f"x({u},{s})" for u, s in zip(factor.scope, row))
            lines.append(f"{heads} :- {body}." if body else f"{heads}.")
    for i, vertex in enumerate(graph.vertices):
        states = network.variables[vertex.variable].states
        lines += [f"on({i}) :- x({vertex.variable},{s})." for s, state in enumerate(states) if is_on(state)]
    lines += [f"adj({edge.tail},{edge.head}). adj({edge.head},{edge.tail})." for edge in graph.edges]
    start, goal = graph.positions[source], graph.positions[target]
    lines += [f"reach({start}) :- on({start}).", "reach(Y) :- adj(X,Y), reach(X), on(Y).", f"query(reach({goal}))."]
    return "\n".join(lines)


def by_problog(name):
    from problog import get_evaluatable
    from problog.program import PrologString

    program = PrologString(problog_program(name))
    result, seconds = timed(lambda: get_evaluatable().create_from(program).evaluate())
    return *result.values(), seconds


def problog():
    for name in LINKED:
        ours, seconds = apart(linked, name)
        peer = apart(by_problog, name, timeout=PEER_SECONDS)
        assert peer is None or abs(peer[0] - ours) <= 1e-6 * ours, (ours, peer)
        theirs = f"{peer[1]:.1f} s ({peer[1] / seconds:.0f} times as long)" if peer else f"none in {PEER_SECONDS} s"
        print(f"linked on {name}: {seconds:.2f} s; ProbLog {theirs}")


def far():
    print("linked on pigs: {:.9f} in {:.1f} s".format(*apart(linked, "pigs")))
    print("11x11: {:.9f} in {:.1f} s, {:.3f} s a further case, {:.0f} MB".format(*apart(corners, 11, 11)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (answers, ladders, problog, graphillion, far)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        sys.stdout.flush()
