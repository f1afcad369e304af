"""What is particular to the JavaScript target. The conformance suite checks its answers."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bncompile
from bncompile import Compilation, CompileError, Network, Options
from bncompile.base.files import write_files
from bncompile.codegen.javascript.joining import RUNTIME, joined_modules
from bncompile.codegen.javascript.literals import packed_pairs
from bncompile.codegen.javascript.module import javascript_files
from bncompile.compiler.platforms import JAVASCRIPT_TUNING
from bncompile.runtime.backends.native.instructions import pairs
from tests.manual import ROOT
from tests.networks import enumerate_joint
from tests.targets.node import needs_node, run_node, under_node
from tests.targets.test_kernels import ALL_DENSE, MATRICES, SMALL_TILES, SUMS

pytestmark = needs_node

PUMP = ROOT / "examples/pump.bif"
NO_WEBASSEMBLY = ["--import", "data:text/javascript,delete globalThis.WebAssembly"]
KERNELS = {
    "matrices": ({"cycles": MATRICES}, []),
    "small tiles": ({"cycles": MATRICES, "fixed_slots": 0, **SMALL_TILES}, []),
    "sums": ({"cycles": SUMS, **SMALL_TILES}, []),
    "no WebAssembly": ({"cycles": MATRICES, **SMALL_TILES}, NO_WEBASSEMBLY),
}


def ring(seed):
    """Its sizes leave every remainder of rows and of columns. Some entries are zero, and some nearly underflow."""
    rng, parents = np.random.default_rng(seed), {"a": "", "b": "a", "c": "ab", "d": "bc", "e": "ad"}
    sizes = dict(zip(parents, rng.permutation([2, 3, 5, 6, 7, 9, 13])))
    tables = {}
    for name, own in parents.items():
        table = rng.random([sizes[v] for v in own + name])
        table[..., 1:] *= rng.choice([0, 1e-50, 1], table[..., 1:].shape, p=[0.1, 0.1, 0.8])
        tables[name] = table / table.sum(-1, keepdims=True)
    states = {name: [f"s{i}" for i in range(size)] for name, size in sizes.items()}
    return Network.from_arrays(states, {name: list(own) for name, own in parents.items()}, tables)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(4))
def test_every_dense_kernel_matches_enumeration(seed, kernel, tmp_path):
    network, (settings, flags), rng = ring(seed), KERNELS[kernel], np.random.default_rng(seed)
    compiled = Compilation(network, Options(tuning=ALL_DENSE)).compiled
    write_files(javascript_files(compiled, tmp_path / "m.mjs", "", JAVASCRIPT_TUNING._replace(**settings)))
    assert ("kernels: " in (tmp_path / "m.mjs").read_text()) == (kernel != "sums")
    with np.errstate(divide="ignore"):
        log_joint = np.log(enumerate_joint(network))
    with under_node(tmp_path / "m.mjs", *flags) as model:
        # Weights far apart let products underflow even where rows and columns are scaled.
        for choices in [0.5, 1], [1e-150, 1e-151], [1e-300, 1e-200, 1e-100], [0.25, 1]:
            weights = [rng.choice(choices, size) for size in network.sizes]
            logs = log_joint + sum(np.ix_(*map(np.log, weights)))
            evidence = {v.name: dict(zip(v.states, own)) for v, own in zip(network.variables, weights)}
            log_total = np.logaddexp.reduce(logs.ravel())
            assert_allclose(model.log_probability(evidence), log_total, 1e-12)
            for axis, posterior in enumerate(model.marginals(evidence).values()):
                expected = np.exp(np.moveaxis(logs, axis, 0) - log_total).reshape(len(posterior), -1).sum(1)
                assert_allclose(list(posterior.values()), expected, 1e-10, 1e-280)


def test_packed_numbers_come_back(tmp_path):
    rng = np.random.default_rng(0)
    numbers = np.concatenate([rng.integers(1 << rng.integers(1, 32, 1000)), [0, 2**31 - 1, 2**31 - 1, 0, 0, 2**31 - 1]])
    text = packed_pairs(pairs(numbers[::2], numbers[1::2]))
    script = f"{joined_modules(RUNTIME / 'packing.js')}\nconsole.log(JSON.stringify([...unpackPairs({text})]));"
    assert json.loads(run_node(tmp_path, script)) == numbers.tolist()


STATES = {
    "switch": ["on", "off"],
    "bit": ["0", "1"],
    "truth": ["True", "False"],
    "number": ["2.0", "10", "1e3", "-0.5"],
    "twice": ["1", "1.0", "other"],
    "bar": ["<5", "5-12", "12-20", "(20, 30]", "unknown"],
    "days": ["0", "1-3_days", "4+"],
}
VALUES = [True, False, None, "", 0, 1, 2, 10, 1000, -0.5, 4.9, 5, 12, 20, 30, 31, "7.5", "1", "on", "ON", "1e3", "0x1"]
VALUES += [[], [0, 1], ["on"], [5, 25], {"on": 2, "off": 0}, {"on": 1}, {"0": 1, "1": -1}, {"on": 1, "off": None}]


def test_a_value_means_what_it_does_in_python(tmp_path):
    tables = {name: np.arange(1, len(own) + 1) / sum(range(len(own) + 1)) for name, own in STATES.items()}
    network = Network.from_arrays(STATES, {}, tables)

    def outcome(model, evidence):
        try:
            return round(model.probability(evidence), 12)
        except ValueError:
            return "refused"

    reference, cases = bncompile.compile(network), [{name: value} for name in STATES for value in VALUES]
    with under_node(bncompile.write(network, tmp_path / "m.mjs")[0]) as model:
        assert [case for case in cases if outcome(model, case) != outcome(reference, case)] == []


def test_what_only_javascript_can_pass(tmp_path):
    bncompile.write(PUMP, tmp_path / "m.mjs")
    script = """
        import * as m from "./m.mjs";
        const seen = { Alarm: "yes", Flow: ["low", "zero"] }, expected = m.marginals(seen);
        const alike = [
          new Map(Object.entries(seen)),
          Object.assign(Object.create(null), seen),
          new (class { Alarm = true; Flow = new Set(["low", "zero"]); Age = undefined; Silt = NaN; })(),
          { Alarm: "yes", Flow: new Map([["normal", 0], ["low", 1], ["zero", 1]]) },
          // A getter that asks the model does not disturb the case that is being read.
          { Flow: seen.Flow, get Alarm() { return m.probability({ Age: "worn" }) && "yes"; } },
          { Alarm: "yes", Flow: { normal: 0, low: 1, get zero() { return m.probability({ Age: "worn" }) && 1; } } },
        ];
        for (const evidence of alike) assert.deepEqual(m.marginals(evidence), expected);
        assert.deepEqual(m.marginals(seen, "Age"), { Age: expected.Age });

        // None of these may pass for "no evidence".
        const hidden = new (class { get Alarm() { return "yes"; } })();
        for (const wrong of ["Alarm", 1, [["Alarm", "yes"]], Promise.resolve(seen), new URLSearchParams(), hidden]) {
          assert.throws(() => m.probability(wrong), TypeError);
        }
        assert.throws(() => m.probability({ Alarm: new Float64Array([1, 0]) }), TypeError);
        assert.throws(() => m.probability({ constructor: "yes" }), /no variable "constructor"/);
        assert.throws(() => m.posterior("Bearnig"), /valid names: "Bearing"/);
        assert.throws(() => m.marginals({ Power: "off", Flow: "normal" }), m.ImpossibleEvidence);
        assert.throws(() => m.VARIABLES.Age.reverse(), TypeError);
        assert.deepEqual(m.marginals(seen), expected);

        const positions = Object.keys(m.VARIABLES).map((name) => (name === "Alarm" ? 0 : -1));
        const batches = [{ Alarm: ["yes"] }, [{ Alarm: "yes" }], [positions], [Int8Array.from(positions)]];
        batches.push([BigInt64Array.from(positions, BigInt)]);
        for (const cases of batches) assert.deepEqual(m.scoreSamples(cases), [m.logProbability({ Alarm: "yes" })]);
        assert.deepEqual(m.predictProba([], ["Age"]), { Age: [] });
        assert.throws(() => m.predictProba({ Alarm: ["yes", "maybe"] }), /row 1: "Alarm" has no state "maybe"/);
        assert.throws(() => m.predictProba({ Alarm: ["yes"], Age: [] }), /differ in length/);
        assert.throws(() => m.predictProba({ Alarm: "yes" }), /must be an array/);
        for (const wrong of [2, -2, 0.5, NaN, "0"]) {
          assert.throws(() => m.scoreSamples([[wrong, ...positions.slice(1)]]), /no state at position/);
        }
    """
    run_node(tmp_path, script)


def test_a_float32_column_meets_bounds_and_states_in_its_own_precision(tmp_path):
    states = {"bar": ["<=0.4", "(0.4, 0.7)", ">=0.7"], "dose": ["0.1", "0.3", "1"]}
    bncompile.write(Network.from_arrays(states, {}, dict.fromkeys(states, (0.2, 0.3, 0.5))), tmp_path / "m.mjs")
    script = """
        import { predictProba } from "./m.mjs";
        const bar = Float32Array.of(0.4, 0.400001, 0.7, NaN), dose = Float32Array.of(0.1, 0.3, 1, NaN);
        for (const rows of Object.values(predictProba({ bar, dose }))) {
          assert.deepEqual(rows.map((row) => row.indexOf(1)), [0, 1, 2, -1]);
        }
    """
    run_node(tmp_path, script)


def test_what_was_not_compiled_is_refused_with_advice(tmp_path):
    path = bncompile.write(PUMP, tmp_path / "m.mjs", targets=["Bearing"], observed=["Alarm"])[0]
    with under_node(path) as model:
        assert list(model.marginals({"Alarm": "yes"})) == ["Bearing"]
        with pytest.raises(ValueError, match="has no posterior; add it to --targets"):
            model.posterior("Alarm")
        with pytest.raises(ValueError, match="was compiled out; add it to --targets or --observed"):
            model.probability({"Flow": "low"})


def test_queries_of_a_family_and_numbers(tmp_path):
    queries = ["down(x) = not true(x)", "lost = count({x | not true(x)})"]
    tables = {"a": [0.9, 0.1], "b": [[0.5, 0.5], [0, 1]]}
    network = Network.from_arrays(dict.fromkeys("ab", ("true", "false")), {"b": ["a"]}, tables)
    with under_node(bncompile.write(network, tmp_path / "m.mjs", query=queries)[0]) as model:
        assert model.call("QUERIES") == ["down(a)", "down(b)", "lost"]
        assert model.posterior("lost") == pytest.approx({"0": 0.45, "1": 0.45, "2": 0.1})
        down = model.marginals({"lost": 1}, ["down"])
        assert {name: own["true"] for name, own in down.items()} == pytest.approx({"down(a)": 0, "down(b)": 1})


def test_names_stay_text_and_nothing_is_imported(tmp_path):
    names = ["\u2028process.exit(3)//", "\nprocess.exit(3)", '"]});process.exit(3)', "*/", "$data", "<!--", "__proto__"]
    network = Network.from_arrays(dict.fromkeys(names, names), {}, dict.fromkeys(names, np.eye(len(names))[-1]))
    module, types = bncompile.write(network, tmp_path / "a $b.mjs")
    assert types.name == "a $b.d.mts" and module.read_text().isascii() and types.read_text().isascii()
    assert not re.search(
        r"^import\b|\bimport\(|\brequire\(|\beval\(|\bFunction\(|<!--", module.read_text(), re.MULTILINE
    )
    with under_node(module) as model:
        assert model.call("VARIABLES") == dict.fromkeys(names, names)
        assert model.marginals() == bncompile.compile(network).marginals()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("pump.bif", {"tunable": "all"}, "--tunable"),
        ("pump.bif", {"map": ["Age"]}, "--map"),
        ("bearing.xdsl", {}, "--unroll"),
        ("overhaul.net", {}, r"compile it to \.py"),
    ],
)
def test_what_javascript_cannot_do_is_refused(source, options, message, tmp_path):
    with pytest.raises(CompileError, match=message):
        bncompile.write(ROOT / "examples" / source, tmp_path / "m.mjs", **options)
    assert not list(tmp_path.iterdir())


TYPED_USES = """
import { type Evidence, ImpossibleEvidence, QUERIES, VARIABLES, marginals, posterior, predictProba } from "./m.mjs";
import * as odd from "./odd.mjs";

const seen: Evidence = { Alarm: true, Flow: ["low", "zero"], Vibration: { low: 1, high: 2 }, Age: null, hot: "true" };
const numbers: number[] = [
  posterior("Bearing", seen).failing,
  posterior(QUERIES[0], { Flow: new Set(["low"] as const) }).true,
  marginals({ Flow: VARIABLES.Flow[1] }).Age.worn,
  marginals(null, ["is"])["is(Silt)"].true,
  predictProba({ Alarm: ["yes", null] }, ["Age"]).Age[0][1],
  predictProba([{ Alarm: "no" }]).Silt[0][0],
  posterior("Age", new Map([["Alarm", "yes"]] as const)).new,
  posterior("Age", { Alarm: new Map([["yes", 1], ["no", 2]] as const) }).new,
  predictProba(new Map([["Alarm", ["yes"]]] as const)).Age[0][0],
  predictProba([new BigInt64Array(10)]).Age[0][0],
  odd.posterior('"*/', { bar: 7.5 })["<5"],
  odd.posterior('"*/', { bar: "7.5", constructor: "<5" })["<5"],
  odd.scoreSamples({ bar: new Float32Array(1) })[0],
];
const error: Error = new ImpossibleEvidence();
posterior("Bearnig"); // wrong
posterior("Bearing").god; // wrong
posterior("Bearing", { Alram: "yes" }); // wrong
posterior("Bearing", { Alarm: "low" }); // wrong
posterior("Bearing", { Flow: true }); // wrong
posterior("Bearing", { Flow: ["low", "none"] }); // wrong
posterior("Bearing", { Vibration: { low: 1 } }); // wrong
marginals(null, ["Age"]).Silt; // wrong
marginals().hot; // wrong
predictProba({ Alarm: ["yse"] }); // wrong
predictProba([{ Alram: "yes" }]); // wrong
posterior("Age", new Map([["Alram", "yes"]] as const)); // wrong
posterior("Age", new Map([["Alarm", "yse"]] as const)); // wrong
odd.posterior("bar"); // wrong
odd.probability({ constructor: "<6" }); // wrong
"""


def test_typescript_catches_misspellings_and_nothing_else(tmp_path):
    folders = [str(folder / "node_modules/.bin") for folder in (ROOT, *ROOT.parents)]
    if not (tsc := shutil.which("tsc", path=":".join(folders))):
        pytest.skip("TypeScript is not installed: run npm install")
    bncompile.write(PUMP, tmp_path / "m.mjs", query=["hot = value(Temperature) = hot", "is(x in {Silt}) = true(x)"])
    names = ['"*/', "bar", "constructor"]
    odd = Network.from_arrays(dict.fromkeys(names, ("<5", ">=5")), {}, dict.fromkeys(names, (1, 0)))
    bncompile.write(odd, tmp_path / "odd.mjs", targets=names[:1], observed=names[1:])
    (tmp_path / "uses.mts").write_text(TYPED_USES)
    flags = ["--strict", "--noEmit", "--module", "nodenext", "--lib", "es2022", "--pretty", "false"]
    flags += ["--exactOptionalPropertyTypes"]
    printed = subprocess.run([tsc, *flags, "uses.mts"], cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {f"uses.mts({n}" for n, line in enumerate(TYPED_USES.split("\n"), 1) if line.endswith("// wrong")}
    assert set(re.findall(r"^\S+\(\d+", printed, re.MULTILINE)) == wrong, printed
