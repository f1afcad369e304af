"""What the language means at its edges, and what it says about mistakes."""

import random
import re

import networkx as nx
import pytest

from bncompile.errors import CompileError, TooLarge
from bncompile.ir import Network
from bncompile.logic import Source, load_graph, parse_queries
from tests.logic import families, generate, harness

STATES = {
    "a": ("yes", "no"),
    "b": ("Off", "On"),
    "level": ("low", "0.5", "very high"),
    "set": ("0", "1"),
    'say "hi"': ("t", "f"),
    "android": ("true", "false", "unknown"),
}
TABLES = {
    "a": [0.2, 0.8],
    "b": [[0.5, 0.5], [0.25, 0.75]],
    "level": [0.1, 0.3, 0.6],
    "set": [0.9, 0.1],
    'say "hi"': [0.4, 0.6],
    "android": [0.5, 0.3, 0.2],
}
NETWORK = Network.from_arrays(STATES, {"b": ["a"]}, TABLES)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("true(b)", 0.7),
        ("value(b) = true", 0.7),
        ("value(b) != false", 0.7),
        ("false(set)", 0.9),
        (r'true("say \"hi\"")', 0.4),
        ("true(android) or false(android)", 0.8),
        ('value(level) in {0.5, "very high"}', 0.9),
        ("exists x: value(x) = low", 0.1),
        ("not true(a) and true(b)", 0.6),
        ("true(a) or true(b) and false(a)", 0.8),
        ("false -> false -> false", 1),
        ("true(a) -> true(b) <-> false", 0.1),
        ("false and exists x: false or true", 0),
        ("not exists x: false or true", 0),
        ("exists a: value(a) = low", 0.1),
        ('exists a: value(a) = low and true("a")', 0.02),
        ("forall x in {a, b}: true(x)", 0.1),
        ("exists x: true(x) and x in {a, set}", 0.28),
        ("forall x: adj(a, x) -> true(x)", 0.7),
        ("forall x: x = level or true(x) or false(x)", 0.8),
        ("exists x, y in {a, b}: x != y and true(x) and true(y)", 0.1),
        ("connected({}) and acyclic({}) and colorable(0, {})", 1),
        ("path(a, a, {v in {a} | true(v)})", 0.2),
        ("colorable(999999999999, vertices)", 1),
        ("count(vertices) < 999999999999 and count(edges) mod 999999999999 = 1", 1),
        ("true(a) xor true(b)", 0.7),
        ("true(a) xor true(b) and false or false", 0.2),
        ("a not in {v in {a, b} | true(v)}", 0.8),
        ("{a} subset {v in {a, b} | true(v)}", 0.2),
        ("atleast(2, true(a), true(b), true(set))", 0.1 + 0.7 * 0.1),
        ("0.1 + 0.2 = 0.3 and 2 - 3 * -(1 + 1) / 4 = 3.5 and 1e3 = 10 * 100", 1),
        ("distance(a, b, {v in {a, b} | true(v)}) > 1000", 0.9),
        ("linked({a, level}, {b, set}) and not path(b, a)", 1),
        ("(" * 5000 + "true(a)" + ")" * 5000, 0.2),
        (" <-> ".join(["true(a)"] * 501), 0.2),
    ],
    ids=lambda value: str(value)[:50],
)
def test_meaning(formula, expected):
    assert harness.probability(f"q = {formula}", NETWORK) == pytest.approx(expected)


def test_sources_share_their_names_and_queries_may_be_named_like_builtins():
    sources = [
        Source("def up(set S) = forall x in S: true(x) # all\nquery path = up({a})", "a.mso"),
        Source("both = path and path(a, b, vertices) and up({b})"),
    ]
    queries = parse_queries(sources, NETWORK, load_graph(None, NETWORK))
    assert list(queries) == ["path", "both"]
    assert harness.masses(NETWORK, [queries["both"]])[1] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q = true(a) and\n  ", "1:16: the query ends too early; expected a formula"),
        ("q = true(a) & true(b)", "1:13: unexpected '&'; write 'and'"),
        ("q = value(a) == yes", "1:15: unexpected '='; write '=' to compare"),
        ("q = true(a) => true(b)", "'->' for implication"),
        ("q = value(a) = 'yes'", "double quotes"),
        ("q = true(a[2])", "double quotes"),
        ("q = (true(a)", "expected ')'"),
        ("q = exists x true(x)", "1:14: unexpected 'true'; expected ':'"),
        ("query q = true(a)\nr = true(b)", "2:1: unexpected 'r'; expected a connective or the next 'query'"),
        ("q = true(a) AND true(b)", "1:13: unexpected 'AND'; keywords are in lower case"),
        ("q = true(levle)", "1:10: 'levle' is not a bound name or a vertex of the graph; did you mean 'level'?"),
        ("q =\n value(a) = yse", "2:13: no variable has a state 'yse'; did you mean 'yes'?"),
        ("q = true(level)", "1:5: 'level' is neither true nor false: its states are low, 0.5, very high; name"),
        ("def up(x) = true(x)\nquery q = exists x: up(x)", "1:13: 'level' is neither true nor false"),
        ("q = count({v | value(v) = true}) > 1", "'level' is neither true nor false"),
        ("q = value(a) = low", "'a' has no such state: its states are yes, no"),
        ("q = forall edge e: true(e)", "give the graph of links with --graph"),
        ("q = a", "a is not a formula; test it, as in true(a)"),
        ("q = conected(vertices)", "did you mean 'connected'?"),
        ("q = q", "a definition must come before its use"),
        ("q = exists edge e: adj(e, a)", "1:24: expected a vertex, but e is an edge"),
        ("q = exists set X: true(X)", "expected a vertex or an edge, but X is a set of vertices"),
        ("q = exists edge e: e in vertices", "expected a set of edges, but vertices is a set of vertices"),
        ("q = exists x: connected(x)", "expected a set, but x is a vertex"),
        ("q = path(a)", "it is written path(x, y, S, F)"),
        ("def f(x) = true query q = f(a, b)", "it is defined as f(x)"),
        ("def f(set S) = true query q = f({v | nonsense})", "'nonsense' is not defined"),
        ("def unused(x) = inc(x, x) query q = true", "expected an edge"),
        ("q = true and count(vertices)", "compare it"),
        ("q = count(vertices) mod 0 = 0", "at least 1"),
        ("q = count(vertices) mod 2 > 1.5", "expected a whole number"),
        ("q = value(a) < yes", "a state is no number"),
        ("q = exists x, y: value(x) = value(y)", "expected the name of a state"),
        ("q = label(a, red)", "labels come from --graph"),
        ("q = exists x, x: true", "bound twice"),
        ("query q = true query q = false", "'q' is defined twice"),
        ("level = true", "'level' is a variable of the network"),
        ("def adj(x, y) = true", "'adj' is built in"),
        ("q = true(a-b)", "but found a-b; put a name that holds other characters"),
        ("q = sum(load, vertices) > 1", "no vertex of the graph has the attribute 'load'; attributes come from"),
        ("q = count({v in {a} | true(v)}) > count({v in {b} | true(v)})", "one must be a constant"),
        ("q = 1 / count({v in {a} | true(v)})", "may divide by zero"),
        ("q = distance(a, b) mod 2 = 0", "only a count has a remainder"),
        ("q = atleast(0.5, true)", "expected a whole number"),
        ("q = a < 2", "expected a number, such as 0.9 or count(S), but found a"),
        ("q = {a}", "expected a formula, but {a} is a set"),
        ("def n = 2 query q = n and true", "expected a formula, but n is a number"),
        ("q(x, y) = adj(x, y)", "at most one parameter"),
        ("q(x) = count({y | adj(x, y)})", "compare the number"),
        ("q(x in {v in {a} | true(v)}) = true", "must be fixed by names and labels"),
        ("q = exists edge e: e = nowhere", "'nowhere' is not a bound name or an edge"),
        ("# nothing", "there is no query here"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(CompileError, match=re.escape(message)):
        harness.queries_of(text, NETWORK)


def test_the_words_of_the_language_are_free_as_names():
    network = families.independent({"xor": 0.5, "subset": 0.25, "min": 0.5})
    text = """
        def sum(x, y) = true(x) and true(y)
        def distance(subset) = true(subset)
        def atleast = exists xor in {xor}: distance(xor)
        query count = sum(xor, subset) xor atleast and xor in {xor} and {subset} subset {min, subset}
    """
    assert harness.probability(text, network) == pytest.approx(0.5 * 0.75)


def test_an_undirected_graph_has_no_directions():
    graph = load_graph(nx.Graph([("a", "b")]), NETWORK)
    assert harness.probability("q = arc(b, a) and path(b, a, {v | true(v)})", NETWORK, graph) == pytest.approx(0.1)
    with pytest.raises(CompileError, match="undirected"):
        harness.queries_of("q = exists edge e: tail(a, e)", NETWORK, graph)


def doubling(body, levels=40):
    steps = (f"def d{i + 1}{body.format(f'd{i}')}" for i in range(levels))
    return "\n".join([f"def d0{body.partition('=')[0]}= exists y: value(y) = low", *steps])


@pytest.mark.parametrize(
    "text",
    [
        "q = " + "not " * 5000 + "true",
        "q = " + "exists x: " * 5000 + "true",
        "q = exists " + ", ".join(f"x{i}" for i in range(5000)) + ": true",
        "q = a in " + "{v in " * 5000 + "vertices" + " | true}" * 5000,
        doubling(" = {0} <-> (true(a) and {0})"),
        doubling("(x) = {0}(x) <-> {0}(x)"),
        doubling("(x) = {0}(x)", 500),
        "q = " + " " * 3_000_000,
    ],
    ids=range(8),
)
def test_limits(text):
    with pytest.raises(TooLarge):
        harness.queries_of(text, NETWORK)


@pytest.mark.parametrize(
    "layer",
    [
        "exists edge e: inc(a, e) and ({})",
        "true(a) and not (true(b) and not ({}))",
        "connected({{v | value(v) = low or ({})}})",
        "exists set X: a in X <-> ({})",
    ],
)
def test_whatever_is_within_the_nesting_limit_compiles_or_is_refused(layer):
    formula = accepted = "true(set)"
    with pytest.raises(TooLarge):
        for _ in range(200):
            harness.queries_of(f"q = {formula}", NETWORK)
            accepted, formula = formula, layer.format(formula)
    try:
        assert 0 <= harness.probability(f"q = {accepted}", NETWORK) <= 1
    except TooLarge as refusal:
        assert "budget" in str(refusal) or "limit" in str(refusal)


def mutations(seed):
    """A model, and a query with a few tokens dropped, repeated or exchanged."""
    rng = random.Random(seed)
    network, graph, binary = generate.random_model(seed % 20)
    text = generate.DEFINITIONS + "query q = " + generate.Formulas(seed, network, graph, binary).query(2)
    tokens = re.findall(r"\w+|<->|->|[<>!]=|\S", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens))
        tokens[at : at + rng.randint(0, 2)] = rng.choices([*tokens, '"', "\\", "²", "\0"], k=rng.randint(0, 2))
    return network, graph, " ".join(tokens)


def test_damaged_queries_raise_only_our_errors():
    refused = 0
    for seed in range(400):
        network, graph, text = mutations(seed)
        try:
            assert 0 <= harness.probability(text, network, graph) <= 1
        except CompileError as error:
            refused += 1
            assert error.line or "no query" in error.cause
    assert 100 < refused < 400
