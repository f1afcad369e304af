"""A troubleshooter that embeds a generated model. It needs NumPy and `model.py`, but not bncompile.

bncompile examples/pump.bif -o examples/model.py
python examples/pump_app.py Alarm=yes Flow=low
"""

import sys

import model

FAULTS = [("Bearing", "failing"), ("Blockage", "partial"), ("Blockage", "full"), ("Power", "off")]
CHECKS = ["Alarm", "Flow", "Vibration", "Temperature", "Silt"]


def diagnose(seen: dict[str, str]) -> None:
    beliefs = model.marginals(seen)
    ranked = sorted(((beliefs[part][state], part, state) for part, state in FAULTS), reverse=True)
    for probability, part, state in ranked:
        print(f"{probability:6.1%}  {part} is {state}")
    suspect = ranked[0][1]
    for check, bits in model.rank_observations(suspect, seen).items():
        if check in CHECKS:
            print(f"Check {check} next: it tells most about {suspect} ({bits:.2f} bits).")
            break


if __name__ == "__main__":
    try:
        diagnose({name: state for name, _, state in (word.partition("=") for word in sys.argv[1:])})
    except model.ImpossibleEvidence:
        sys.exit("These readings contradict one another.")
    except ValueError as error:
        sys.exit(str(error))
