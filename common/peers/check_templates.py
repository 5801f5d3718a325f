#!/usr/bin/env python3
"""Hold the Jinja interpreter to transformers, on real chat templates and on random expressions."""

import json
import random
import re
import subprocess
import sys
import time
import unicodedata
import warnings
from collections import Counter
from pathlib import Path

from huggingface_hub import hf_hub_download

from llama_cpp_source import llama_cpp_source
from template_peers import CONVERSATIONS, VARIABLES, Json, render

Job = tuple[str, Json]

REQUIRED = re.compile("Llama|Qwen|SmolLM")  # these families may not be refused
GIVEN = {"tools": None, "documents": None, "bos_token": "<s>", "eos_token": "</s>"}

# Each A of a form becomes an expression, and each _ a space. Slices are of something with a
# variable in it, since jinja2 forgives a wrong slice of a constant.
ATOMS = """x none true false 0 1 -2 n 0.5 '' 'a' 'role' '1' 'a,B' text list table messages []
    (1,'a') range(3) table.items() (list|select) ('<'|safe) namespace(a=1)"""
FORMS = """A+A A-A A*A A/A A//A A%A A~A A==A A<A A>=A -A A_in_A A_and_A A_or_A not_A A_if_A A[A]
    [A,n][0][A:A] [A,n][0][::A] A.a A.role [A,A] {A:A} A|length A|string A|trim A|upper A|title
    A|int A|float A|abs A|list A|tojson [A]|tojson(indent=A) A|default(A,A) A|join(A) A|first
    A|last A|min A|sum A|sort A|dictsort A|indent(A) A|replace(A,A) A|reverse|list A|unique|list
    A|items|list A|map(attribute=A)|list A|select('eq',A)|list A|rejectattr(A)|list A_is_sequence
    A_is_iterable A_is_number A_is_odd A.split(A) A.strip(A) A.get(A) A.startswith(A) A.join(A)
    '{}'.format(A) '%s'%A dict(A)"""


def verdict_of(ours: Json, theirs: Json) -> str:
    if "text" in ours:
        return "same" if ours == theirs else "WRONG"
    if "error" in theirs:
        raised = theirs["error"].removeprefix("TemplateError: ")
        agree = raised == theirs["error"] or raised[:40] in ours["error"] or ours["unsupported"]
        return "both fail" if agree else "WRONG"
    return "refused" if ours["unsupported"] else "WRONG"


def judge(build: Path, jobs: list[Job]) -> list[tuple[str, str]]:
    """A verdict and an explanation for each job."""
    day = time.localtime().tm_yday
    program = str(build / "tests/render_templates")
    output = subprocess.check_output([program], input=json.dumps(jobs), encoding="utf-8")
    pairs = zip(json.loads(output), [render(*job) for job in jobs], strict=True)
    if time.localtime().tm_yday != day:  # some templates print the date
        return judge(build, jobs)
    return [(verdict_of(ours, theirs), f"{ours}, against {theirs}") for ours, theirs in pairs]


def chat_templates() -> dict[str, str]:
    paths = sorted((llama_cpp_source() / "models/templates").glob("*.jinja"))
    config = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer_config.json")
    smol = json.loads(Path(config).read_text(encoding="utf-8"))["chat_template"]
    return {"SmolLM2": smol} | {path.stem: path.read_text(encoding="utf-8") for path in paths}


def check_chat_templates(build: Path) -> bool:
    templates = chat_templates()
    outcomes: Counter[str] = Counter()
    renderings: Counter[str] = Counter()
    for name, template in templates.items():
        jobs = [
            (template, GIVEN | conversation | {"add_generation_prompt": prompt})
            for conversation in CONVERSATIONS.values()
            for prompt in (False, True)
        ]
        results = judge(build, jobs)
        renderings.update(verdict for verdict, _ in results)
        details = dict(results)
        outcome = next(v for v in ("WRONG", "refused", "same", "both fail") if v in details)
        if outcome != "same":
            print(f"{outcome}: {name}: {details[outcome][:400]}")
        outcomes["WRONG" if outcome != "same" and REQUIRED.search(name) else outcome] += 1
    print(f"{len(templates)} chat templates: {dict(outcomes)}; renderings: {dict(renderings)}")
    return len(templates) > 50 and "WRONG" not in outcomes


def expression(chance: random.Random, depth: int) -> str:
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(ATOMS.split())
    form = chance.choice(FORMS.split()).replace("_", " ")
    return re.sub("A", lambda _: f"({expression(chance, depth - 1)})", form)


def check_jobs(build: Path, name: str, jobs: list[Job]) -> bool:
    results = judge(build, jobs)
    for (template, _), (verdict, detail) in zip(jobs, results, strict=True):
        if verdict == "WRONG":
            print(f"WRONG: {template}: {detail[:400]}")
    verdicts = Counter(verdict for verdict, _ in results)
    print(f"{name}: {dict(verdicts)}")
    return "WRONG" not in verdicts and verdicts["same"] > len(jobs) / 4


def character_jobs() -> list[Job]:
    """Those of Unicode 3.2 that keep their category, which any Python and any utf8proc know."""
    old = unicodedata.ucd_3_2_0
    characters = [
        c
        for c in map(chr, range(0x20000))
        if old.category(c) == unicodedata.category(c) not in ("Cn", "Cs")
        and "Cn" not in map(old.category, c.upper() + c.lower())
    ]
    variables = VARIABLES | {"all": characters}
    uses = ["c | upper", "c | lower", "c | trim", "[c]", "c.splitlines()", "c | tojson(true)"]
    return [(f"{{% for c in all %}}{{{{ {use} }}}}{{% endfor %}}", variables) for use in uses]


def main() -> int:
    build, chance = Path(sys.argv[1]), random.Random(0)
    if not (build / "tests/render_templates").exists():
        print("skipped: the tests of chapter 08 are not built")
        return 77
    warnings.simplefilter("ignore", SyntaxWarning)  # Python's, on the code that jinja2 generates
    expressions = [(f"{{{{ {expression(chance, 1 + i % 2)} }}}}", VARIABLES) for i in range(3000)]
    passed = [
        check_chat_templates(build),
        check_jobs(build, "random expressions", expressions),
        check_jobs(build, "operations on every character", character_jobs()),
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
