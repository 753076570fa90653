"""The figures that have a target, as a table and as a chart."""

from typing import Final, NamedTuple

from bench.speed.measures import Figures


class Target(NamedTuple):
    label: str
    limit: float
    at_least: bool = False

    def share(self, value: float) -> float:
        """How much of the allowance the figure uses: up to 1 meets the target."""
        return self.limit / value if self.at_least else value / self.limit

    def __str__(self) -> str:
        return f"at {'least' if self.at_least else 'most'} {self.limit:g}"


TARGETS: Final = {
    "cpu_per_ask_vs_release": Target("CPU for an ask, against the release", 0.8),
    "idle_cpu_vs_release": Target("Idle CPU, against the release", 0.6),
    "idle_kib_vs_floor": Target("Idle memory, against the floor", 1.1),
    "idle_kib_vs_ntfy": Target("Idle memory, against ntfy", 0.65),
    "press_p50_vs_ntfy": Target("Approve to answer, against ntfy", 2),
    "press_p50_vs_durable_floor": Target("The same, against the durable floor", 1.25),
    "asks_per_s": Target("Asks a second, on one core", 125, at_least=True),
    "rest_calls_per_ask": Target("Discord calls for an ask", 2),
    "press_p99_ms_loaded": Target("Reply to a press under load, p99 ms", 50),
    "reconnect_s": Target("All back after a restart, s", 25),
    "cli_ask_vs_imports": Target("parley ask, against its imports", 1.2),
    "growth_10x": Target("CPU for an ask, at ten times the size", 1.1),
}


def table(figures: Figures) -> str:
    lines = []
    for name, target in TARGETS.items():
        if name not in figures:
            continue
        value = figures[name]
        verdict = "skipped" if value is None else "met" if target.share(value) <= 1 else "MISSED"
        lines.append(f"{name:34} {'-' if value is None else value:>8}   {target!s:13} {verdict}")
    others = (f"{name:34} {value:>8}" for name, value in figures.items() if name not in TARGETS and value is not None)
    return "\n".join([*lines, "", *others])


def chart(figures: Figures) -> str:
    """An SVG with a bar for each figure. A bar that ends at or before the line meets its target."""
    left, full, step = 290, 280, 30
    rows = [(target, value) for name, target in TARGETS.items() if (value := figures[name]) is not None]
    height = 56 + step * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {height}" font-family="sans-serif" font-size="14">',
        f'<rect width="860" height="{height}" rx="8" fill="#fff"/>',
        f'<text x="{left + full}" y="24" text-anchor="middle" fill="#555">target (shorter is better)</text>',
    ]
    for number, (target, value) in enumerate(rows):
        y, share = 40 + step * number, target.share(value)
        colour = "#2f7d4f" if share <= 1 else "#c2410c"
        parts += [
            f'<text x="{left - 12}" y="{y + 15}" text-anchor="end">{target.label}</text>',
            f'<rect x="{left}" y="{y}" width="{full * min(share, 1.35):.0f}" height="20" rx="3" fill="{colour}"/>',
            f'<text x="690" y="{y + 15}">{value:g} <tspan fill="#555">({target})</tspan></text>',
        ]
    parts.append(f'<path d="M{left + full} 32V{height - 16}" stroke="#222" stroke-dasharray="4 3"/></svg>\n')
    return "\n".join(parts)
