"""Reads raw results, and keeps the median of each figure."""

import json
import re
import statistics
from collections import defaultdict

BOOKKEEPING = {
    "family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads",
    "iterations", "real_time", "cpu_time",
}


class Results:
    def __init__(self, raw):
        self.context = {}
        self.failures = {}
        samples = defaultdict(lambda: defaultdict(list))
        for path in sorted(raw.glob("*.json")):
            for name, figure, value in self._read_json(path):
                samples[name][figure].append(value)
        for path in sorted(raw.glob("callgrind.out.*")):
            for name, figure, value in self._read_profile(path):
                samples[name][figure].append(value)
        self.figures = {
            name: {figure: statistics.median(values) for figure, values in figures.items()}
            for name, figures in samples.items()
            if name not in self.failures
        }

    def get(self, group, peer, size, figure):
        """The figure, or None if it was not measured."""
        return self.figures.get(f"{group}/{peer}/{size}", {}).get(figure)

    def _read_json(self, path):
        try:
            document = json.loads(path.read_text())
        except json.JSONDecodeError:
            self.failures[path.stem] = "the program ended early"
            return
        self.context.update(document.get("context", {}))
        for row in document["benchmarks"]:
            name = "/".join(row["run_name"].split("/")[:3])
            if row.get("error_occurred"):
                self.failures[name] = row["error_message"]
            elif row["run_type"] == "iteration":
                for figure, value in row.items():
                    if figure not in BOOKKEEPING and isinstance(value, (int, float)):
                        yield name, figure, value

    @staticmethod
    def _read_profile(path):
        text = path.read_text()
        label = re.search(r"^desc: Trigger: Client Request: (\S+) (\w+) (\d+)$", text, re.M)
        total = re.search(r"^totals: (\d+)", text, re.M)
        if label and total:
            yield label[1], label[2], int(total[1]) / int(label[3])
