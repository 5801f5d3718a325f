#!/usr/bin/env python3
"""Write what transformers makes of small templates, which cover each part of Jinja that we have.

They are in template_cases.txt, one to a line. A ¶ there is a line end within the template.
"""

import json
from pathlib import Path

from template_peers import VARIABLES, render

TESTS = Path(__file__).resolve().parents[2] / "08-fusion-codegen/tests"


def main() -> None:
    templates = [(TESTS / "seeds/jinja/chat").read_text(), "a\r\n{{ 'b\r\nc' }}\rd\r\n"]
    listed = (TESTS / "samples/template_cases.txt").read_text().splitlines()
    templates += [line.replace("¶", "\n") for line in listed]
    cases = [{"template": template, **render(template, VARIABLES)} for template in templates]
    lines = ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases)
    text = f'{{"variables": {json.dumps(VARIABLES)},\n"cases": [\n{lines}\n]}}\n'
    (TESTS / "samples/template_cases.json").write_text(text)


if __name__ == "__main__":
    main()
