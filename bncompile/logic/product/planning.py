"""Plans for states: takes the better of a narrow tree and some sweeps, and anneals it while that can pay."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from bncompile.errors import CompileError
from bncompile.logic.graph import Graph
from bncompile.logic.product.costs import CostModel
from bncompile.logic.product.sweep import Sweeper
from bncompile.logic.product.tree import Tree
from bncompile.planner import Decomposition, Plan, Problem, plan

_TERMS_PER_ROTATION = 1500
"""At an effort of one, a rotation is tried for each so many terms that the plan is expected to have."""
_MAX_ROTATIONS = 30_000
_MAX_SWEEPS = 12
_TEMPERATURES = (0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.02, 0.0)


def plan_product(model: CostModel, effort: int, seed: int) -> Tree:
    """A tree whose joins are numbered upwards."""
    random = Random(seed)
    best = narrow = _narrow_tree(model, effort, seed)
    spent = 0

    def allowance() -> float:
        return effort * min(best.cost / _TERMS_PER_ROTATION, _MAX_ROTATIONS) - spent

    sweeper = Sweeper(narrow)
    if sweeper.pieces:
        start = sweeper.order(sweeper.pieces[0])[-1]
        for attempt in range(_MAX_SWEEPS):
            order = sweeper.order(start)
            best = min(best, sweeper.tree(order), key=_cost)
            spent += len(best.parts)
            start = random.choice(order) if attempt % 3 == 2 else order[-1]
            if allowance() < 0:
                break

    spent = 0
    passes = 1
    while allowance() > 0:
        for origin in dict.fromkeys([best, narrow]):
            trial = origin.copy()
            for temperature in _TEMPERATURES:
                floor = trial.cost / (4 * trial.inputs)
                for _ in range(passes):
                    spent += 1 + trial.anneal(temperature, floor, random)
                best = min(best, trial.copy(), key=_cost)
                if allowance() < 0:
                    break
        passes *= 2
    return best.renumbered()


def _cost(tree: Tree) -> float:
    return tree.cost


def _narrow_tree(model: CostModel, effort: int, seed: int) -> Tree:
    """What the planner makes of the inputs, with a vertex or a gate as one more variable."""
    return _tree(model, plan(_problem(model, model.scopes), effort=effort, seed=seed))


def follow(model: CostModel, decomposition: Decomposition, graph: Graph) -> Tree | None:
    """The tree of a decomposition of the network, unless the graph of the queries does not fit in its bags."""
    riders = defaultdict(list)
    for index, vertex in model.vertices.items():
        riders[graph.vertices[vertex].variable].append(index)
    bags = tuple((*bag, *(index for v in bag for index in riders[v])) for bag in decomposition.bags)
    problem = _problem(model, [scope - model.gates for scope in model.scopes])
    try:
        return _tree(model, plan(problem, decomposition=Decomposition(bags, decomposition.edges)))
    except CompileError:
        return None


def _problem(model: CostModel, scopes: Sequence[frozenset[int]]) -> Problem:
    sizes = tuple(max(2, round(2 ** sum(bits))) for bits in zip(model.value_bits, model.state_bits))
    return Problem(sizes, tuple(tuple(sorted(scope)) for scope in scopes))


def _tree(model: CostModel, planned: Plan) -> Tree:
    return Tree(model, ((step.left, step.right) for step in planned.steps))
