// A page that diagnoses the pump in the visitor's browser. From the checkout:
//
//     bncompile examples/pump.bif -o examples/web/model.mjs
//     python3 -m http.server --bind 127.0.0.1 --directory examples/web

import { ImpossibleEvidence, VARIABLES, marginals, probability } from "./model.mjs";

const SYMPTOMS = ["Alarm", "Flow", "Vibration", "Temperature", "Power"];
const FAULTS = [
  ["Bearing", "failing"],
  ["Blockage", "partial"],
  ["Blockage", "full"],
  ["Power", "off"],
];

const form = document.querySelector("form");
const faults = document.querySelector("ul");
const status = document.querySelector("[role=status]");
const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function faultRow(name, state, chance) {
  const label = `${name}: ${state}`;
  const meter = element("meter", { value: chance, ariaLabel: label });
  return element("li", {}, label, meter, element("output", {}, percent.format(chance)));
}

function diagnose() {
  // The model takes the empty value of "not checked" as no finding.
  const evidence = Object.fromEntries(new FormData(form));
  try {
    const posteriors = marginals(evidence);
    faults.replaceChildren(...FAULTS.map(([name, state]) => faultRow(name, state, posteriors[name][state])));
    status.textContent = `${percent.format(probability(evidence))} of pumps look like this.`;
  } catch (error) {
    if (!(error instanceof ImpossibleEvidence)) throw error;
    faults.replaceChildren();
    status.textContent = "These findings cannot all be true. Check them again.";
  }
}

for (const name of SYMPTOMS) {
  const options = [new Option("not checked", ""), ...VARIABLES[name].map((state) => new Option(state))];
  form.append(element("label", {}, name, element("select", { name }, ...options)));
}
form.addEventListener("change", diagnose);
diagnose();
