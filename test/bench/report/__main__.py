"""Turns DIR/raw into results.json, results.md and SVG plots in DIR."""

import json
import sys
from pathlib import Path

import servers
import surveys
import targets
from results import Results


def preamble(results):
    lines = ["# Benchmark results"]
    if results.context:
        facts = {**results.context, "boost": results.context["boost"].replace("_", ".")}
        lines.append("Boost {boost}, {compiler}, {num_cpus} cores at {mhz_per_cpu} MHz, "
                     "{mode} run of {date}.".format(**facts))
    lines.append("A ratio is the peer's cost over ours. Skipped: not installed, not in this "
                 "Boost, or left out of this run.")
    lines += [f"**Failed:** {name}: {why}." for name, why in results.failures.items()]
    return "\n\n".join(lines) + "\n\n"


def main(output):
    results = Results(output / "raw")
    if not results.figures and not results.failures:
        sys.exit("No benchmark ran. See test/bench/run --help for their names.")
    (output / "results.json").write_text(json.dumps(vars(results), indent=2) + "\n")
    verdicts = preamble(results) + "".join([*servers.sections(results.get), *targets.sections(results.get)])
    (output / "results.md").write_text(verdicts + "".join(surveys.sections(results.get)))
    for name, svg in surveys.plots(results.get):
        path = output / f"{name}.svg"
        if svg:
            path.write_text(svg)
        else:
            path.unlink(missing_ok=True)
    print(f"{verdicts}All tables and plots are in {output}")


if len(sys.argv) != 2:
    sys.exit(f"Usage: python3 test/bench/report DIR\n{__doc__}")
main(Path(sys.argv[1]))
