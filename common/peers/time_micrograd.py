"""Times chapter 02's two-moons step beside micrograd's, and checks that they agree.

Both start from the same points and weights and take the same steps, in alternating rounds.
Exits 1 if a loss differs. Needs micrograd 0.1.0 and the built example 02-time-moons.
"""

import argparse
import gc
import json
import math
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from micrograd.engine import Value
from micrograd.nn import MLP

ROOT = Path(__file__).resolve().parents[2]
SCHEDULE_STEPS = 200  # over which the learning rate falls from 1 to 0.1
TOLERANCE = 1e-9


@dataclass
class Step:
    loss: float
    seconds: float


@dataclass
class Problem:
    points: list[tuple[float, float, int]]
    parameters: list[float]  # for each layer: a row of weights per neuron, then the biases


def run_gradus(program: Path) -> tuple[Problem, list[Step]]:
    report = json.loads(subprocess.run([program], check=True, stdout=subprocess.PIPE).stdout)
    steps = [Step(**step) for step in report["steps"]]
    return Problem(report["points"], report["parameters"]), steps


def make_model(parameters: list[float]) -> MLP:
    model = MLP(2, [16, 16, 1])
    values = []
    for layer in model.layers:
        values += [weight for neuron in layer.neurons for weight in neuron.w]
        values += [neuron.b for neuron in layer.neurons]
    for value, data in zip(values, parameters, strict=True):
        value.data = data
    return model


def micrograd_step(model: MLP, problem: Problem, step: int) -> float:
    hinges = [
        (1 + (-1 if label else 1) * model([Value(x), Value(y)])).relu()
        for x, y, label in problem.points
    ]
    squares = sum((p * p for p in model.parameters()), Value(0))
    loss = sum(hinges, Value(0)) * (1 / len(hinges)) + 1e-4 * squares
    model.zero_grad()
    loss.backward()
    for parameter in model.parameters():
        parameter.data -= (1 - 0.9 * step / SCHEDULE_STEPS) * parameter.grad
    return float(loss.data)


def run_micrograd(problem: Problem, count: int) -> list[Step]:
    model = make_model(problem.parameters)
    steps = []
    for step in range(count):
        gc.collect()  # micrograd's graphs are cycles; freeing them is left out of its time
        start = time.perf_counter()
        loss = micrograd_step(model, problem, step)
        steps.append(Step(loss, time.perf_counter() - start))
    return steps


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--steps", type=int, default=10, help="steps compared in each round")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 1 <= arguments.steps <= SCHEDULE_STEPS:
        parser.error(f"--rounds must be 1 or more, and --steps from 1 to {SCHEDULE_STEPS}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    program = arguments.build / "bin" / "02-time-moons"
    if not program.is_file():
        sys.exit(f"{program} is missing: build chapter 02, or name its folder with --build")

    gc.disable()
    ours: list[Step] = []
    theirs: list[Step] = []
    for _ in range(arguments.rounds):
        problem, steps = run_gradus(program)
        ours += steps[: arguments.steps]
        theirs += run_micrograd(problem, arguments.steps)

    for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        if not math.isclose(our.loss, their.loss, rel_tol=TOLERANCE):
            step = index % arguments.steps + 1
            sys.exit(f"step {step}: the loss is {our.loss} here and {their.loss} in micrograd")

    our_time = statistics.median(step.seconds for step in ours)
    their_time = statistics.median(step.seconds for step in theirs)
    print(f"the losses of {arguments.steps} steps agree within {TOLERANCE:g}")
    print(f"micrograd {their_time * 1e3:8.3f} ms per step")
    print(f"Gradus    {our_time * 1e3:8.3f} ms per step, {their_time / our_time:.0f} times as fast")


if __name__ == "__main__":
    main()
