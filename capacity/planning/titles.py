from capacity.packing.scenario import Scenario
from capacity.protocol import MAX_NAME_LENGTH


def title_of(scenario: Scenario) -> str:
    """What it supposes, in a few words."""
    parts = [
        scenario.recommendations and "after the recommendations",
        scenario.cpu_factor and f"CPU x{scenario.cpu_factor:g}",
        scenario.memory_factor and f"memory x{scenario.memory_factor:g}",
        scenario.growth_percent and f"{scenario.growth_percent:g}% growth",
        scenario.new_job and f"with {scenario.new_job.name}",
        scenario.shapes and f"on {' or '.join(shape.name for shape in scenario.shapes)}",
        scenario.algorithm and f"by {scenario.algorithm}",
        scenario.spare_nodes != 1 and f"N+{scenario.spare_nodes}",
    ]
    title = ", ".join(part for part in parts if isinstance(part, str) and part) or "today"
    return (title[0].upper() + title[1:])[:MAX_NAME_LENGTH]
