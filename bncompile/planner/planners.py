"""The planners by name."""

from bncompile.errors import CompileError, TooLarge
from bncompile.planner.buckets import build_tree
from bncompile.planner.cutset import loop_cutset, polytree_order
from bncompile.planner.decomposition import Decomposition, elimination_order, validate
from bncompile.planner.depth import centre
from bncompile.planner.elimination import MIN_DEGREE, MIN_FILL, MIN_WEIGHT, greedy_order, mcs_order
from bncompile.planner.problem import Problem, Scope, moral_graph
from bncompile.planner.steps import Plan

PLANNERS = ("auto", "min-fill", "min-weight", "min-degree", "mcs", "cutset", "pearl")
DEFAULT_EFFORT = 10
_GREEDY = {"auto": MIN_FILL, "min-fill": MIN_FILL, "min-weight": MIN_WEIGHT, "min-degree": MIN_DEGREE}


def plan(
    problem: Problem,
    planner: str = "auto",
    *,
    effort: int = DEFAULT_EFFORT,
    seed: int = 0,
    decomposition: Decomposition | None = None,
    max_memory: int | None = None,
) -> Plan:
    if planner not in PLANNERS:
        raise CompileError(f"there is no planner {planner!r}; choose from {', '.join(PLANNERS)}")
    graph = moral_graph(problem)
    cutset: Scope = ()
    if decomposition is not None:
        validate(decomposition, problem)
        planner, order = "given", elimination_order(decomposition)
    elif planner in _GREEDY:
        order = greedy_order(graph, problem.sizes, _GREEDY[planner], problem.maximised)
    elif planner == "mcs":
        order = mcs_order(graph)
    else:
        cutset = loop_cutset(problem, problem.maximised if planner == "pearl" else ())
        order = polytree_order(graph, cutset)
    conditioned = set(cutset if planner == "pearl" else ())
    while True:
        tree = build_tree(problem, order, conditioned)
        centre(tree)
        result = tree.plan(planner, cutset)
        if max_memory is None or result.memory <= max_memory:
            return result
        free = set(max(result.scopes, key=len)) - problem.maximised
        if not free:
            raise TooLarge(f"no plan fits in {max_memory} bytes")
        conditioned.add(min(free))


def compare(
    problem: Problem, *, effort: int = DEFAULT_EFFORT, seed: int = 0, max_memory: int | None = None
) -> list[Plan]:
    return [plan(problem, name, effort=effort, seed=seed, max_memory=max_memory) for name in PLANNERS]
