"""A troubleshooter that embeds a generated model. It needs NumPy and `model.py`, but not bncompile.

bncompile examples/pump.bif -o examples/model.py
python examples/pump_app.py Alarm=yes Flow=low
"""

import sys

import model

FAULTS: list[tuple[model.Variable, model.State]] = [
    ("Bearing", "failing"),
    ("Blockage", "partial"),
    ("Blockage", "full"),
    ("Power", "off"),
]
CHECKS = ["Alarm", "Flow", "Vibration", "Temperature", "Silt"]


def diagnose(seen: dict[model.Name, str]) -> None:
    beliefs = model.marginals(seen)
    ranked = sorted(FAULTS, key=lambda fault: beliefs[fault[0]][fault[1]], reverse=True)
    for part, state in ranked:
        print(f"{beliefs[part][state]:6.1%}  {part} is {state}")
    suspect, _ = ranked[0]
    for check, bits in model.rank_observations(suspect, seen).items():
        if check in CHECKS:
            print(f"Check {check} next: it tells most about {suspect} ({bits:.2f} bits).")
            break


if __name__ == "__main__":
    try:
        diagnose({model.Name(name): state for name, _, state in (word.partition("=") for word in sys.argv[1:])})
    except model.ImpossibleEvidence:
        sys.exit("These readings contradict one another.")
    except ValueError as error:
        sys.exit(str(error))
