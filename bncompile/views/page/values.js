// The value of every node of the circuit on show, with the findings and without. The runtime computes them.

import { boundOf } from "../../../targets/javascript/evidence.js";
import { logAdd } from "../../../targets/javascript/logarithms.js";
import { unpackPairs } from "../../../targets/javascript/packing.js";
import { FIRST_INDICATOR, Program } from "../../../targets/javascript/program.js";
import { data } from "./data.js";
import { state } from "./state.js";

/** One piece of a circuit under some findings. It runs again only when it is asked about others. */
class Evaluation {
  constructor(circuit, places) {
    this.circuit = circuit;
    this.places = places;
    this.program = new Program(circuit.program);
  }

  under(findings, piece) {
    if (findings === this.findings && piece === this.piece) return this;
    Object.assign(this, { findings, piece });
    const inputs = this.program.inputs.slice(0, this.circuit.firstConstant);
    if (findings.size > 0) inputs.set(this.circuit.policies.entries, this.circuit.policies.first);
    let bound = 1;
    for (const [item, weights] of findings) {
      inputs.set(weights, item.indicators.first);
      bound *= boundOf(weights);
    }
    this.circuit.selectors.forEach(([first, size], i) => {
      inputs.fill(0, first, first + size);
      inputs[first + (piece[i] ?? 0)] = 1;
    });
    this.program.run(inputs.subarray(FIRST_INDICATOR), bound, false);
    return this;
  }

  /** Returns the logarithm of the value of a node, or of the sum of `count` nodes from that one on. */
  log(node, count = 1) {
    const { values, inLogs } = this.program;
    let total = inLogs ? -Infinity : 0;
    for (let i = node; i < node + count; i++) {
      const value = values[this.places[i]];
      total = inLogs ? logAdd(total, value) : total + value;
    }
    return inLogs ? total : Math.log(total);
  }
}

const NO_FINDINGS = new Map();
let evaluations = [];

/** Returns the logarithm of the value of a node, or of the sum of some, first with the findings and then without. */
export function logValues(node, count = 1) {
  const circuit = data.circuits[state.circuit];
  if (evaluations[0]?.circuit !== circuit) {
    const places = unpackPairs(circuit.places);
    evaluations = [new Evaluation(circuit, places), new Evaluation(circuit, places)];
  }
  return [state.findings, NO_FINDINGS].map((findings, i) =>
    evaluations[i].under(findings, state.piece).log(node, count),
  );
}
