#!/usr/bin/env python3
"""Write what transformers makes of small templates, which cover each part of Jinja that we have."""

import json
from pathlib import Path

from template_peers import VARIABLES, render

CHAPTER = Path(__file__).resolve().parents[2] / "08-fusion-codegen"

# One to a line. A ¶ is a line end within the template.
TEMPLATES = r"""
a¶  {% if true %}¶  b¶  {% endif %}¶c¶
a {% if true %} b {% endif %} c¶¶
  {{ 1 }}¶  {# note #}¶  {%+ if true +%}¶x{% endif %}
a ¶ {%- if true -%} ¶ b ¶ {{- 1 -}} ¶ {#- c -#} ¶ {% endif %}
{% if true %}  {% if true %}¶  {% endif %}{% endif %}.
¶ {% raw %}¶{{ a }} {% if %}¶  {% endraw %}¶b {%- raw -%} c {%- endraw %}
{{ {'a': {'b': 1}}}} {{ '}}' }} { a } {{ "%}" }}
{{ 'a\n\t\\\'\x41\101\u00e9\U0001F30A\d' "b" 'c\¶d' }}
{{ 1e3 }} {{ 0.1 + 0.2 }} {{ 1e16 }} {{ 1e15 }} {{ 0.0001 }} {{ 1.5e-5 }} {{ -0.0 }} {{ 5e-324 }}
{{ 5.684341886080802e-14 }} {{ 1e22 }} {{ 1e23 }} {{ 'inf' | float }} {{ 'nan' | float | tojson }}
{{ 7 // 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 7 / 2 }} {{ 4 / 2 }} {{ 2 ** 3 ** 2 }}
{{ 1 + 2 * 3 }} {{ 1 ~ 2 * 3 }} {{ true + true }} {{ -n | abs }} {{ +true }} {{ 'ab' * 2 }}
{{ 2 * [1] }} {{ 'a' * -1 }} {{ [1] + [2] }} {{ (1,) + () }} {{ 1, 2 }}
{{ 1 < 2 < 3 }} {{ 1 < 3 < 2 }} {{ 1 == 1.0 == true }} {{ 'é' > 'z' }} {{ [1, 2] < [1, 3] }}
{{ [1] == (1,) }} {{ {'a': 1, 'b': 2} == {'b': 2, 'a': 1} }} {{ 9007199254740993 == 2 ** 53 + 0.0 }}
{{ 0 or 'a' }} {{ 1 and [] }} {{ not '' }} {{ none or x or 0.0 }} {{ not 1 in [1] }}
{{ 'ö' in text }} {{ '' in '' }} {{ 'a' not in table }} {{ 1 in x }} {{ 2 in range(3) }}
{{ 'a' if false }}|{{ 1 if 0 else 2 if 0 else 3 }}|{{ ('a' if false) is defined }}
{{ x }}|{{ x ~ 1 }}|{{ x | length }}|{{ x == y }}|{{ x is iterable }}|{{ [x] }}|{{ none.a }}
{{ none }} {{ true }} {{ table }} {{ ["it's", '"', "'\"", '\x00\n\xa0é\u200d🌊'] }}
{{ text | length }} {{ text[2] }} {{ text[-1] }} {{ text[99] }} {{ text[1:4] }} {{ text[::-1] }}
{{ list[1:] }} {{ list[:-1] }} {{ list[::2] }} {{ list[-9:9] }} {{ list[2:0:-1] }} {{ list[3:1] }}
{{ list.0 }} {{ [[1, 2]].0.1 }} {{ list['a'] }} {{ list[true] }} {{ table['b'] }} {{ table.a.c }}
{{ schema.items is callable }} {{ schema['items'] }} {{ table['items'] is defined }}
{{ schema.pop is defined }} {{ schema['pop'] }} {{ 'a'.title is defined }} {{ 'a'.name is defined }}
{{ ''.__class__ is defined }} {{ range.__globals__ is defined }}
{% set a = 'x' ~ 1 %}{% set b = a + 'b' %}{% set c = a + 'c' %}{{ a }} {{ b }} {{ c }}
{% set a = [1] %}{% set b = a + [2] %}{% set c = a + [3] %}{{ a }} {{ b }} {{ c }}
{% set a, (b, c) = 1, 'xy' %}{{ c }}{{ b }}{{ a }}
{% set a = 1 %}{% for i in list %}{{ a }}{% set a = i %}{{ a }},{% endfor %}{{ a }}{{ i }}
{% if true %}{% set a = 1 %}{% endif %}{{ a }}
{% for i in [1] %}{{ n }}{% endfor %}{% set n = 2 %}{{ n }}
{% for i in [1] %}{{ n }}{% endfor %}{% if true %}{% set n = 2 %}{% endif %}{{ n }}
{% macro f() %}{{ n }}{% endmacro %}{{ f() }}|{% set n = 2 %}{{ f() }}
{% set s = namespace(table, k=0) %}{% for i in list %}{% set s.k = s.k + i %}{% endfor %}{{ s.k }}
{% set s = namespace() %}{% set t = s %}{% set t.a %}b{% endset %}{{ s['a'] }}{{ s.b is defined }}
{% set a | trim | upper %} b {% set c = 1 %}{% endset %}{{ a }}{{ c }}
{% filter replace('a', n) | upper %}abc{% endfilter %}
{% for i in [1] %}{% generation %}{{ loop.index }}{% set a = 1 %}{% endgeneration %}{{ a }}{% endfor %}
{% for c in 'aé' %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0] }}{% endfor %}
{% for i in list %}{{ [loop.first, loop.last, loop.previtem, loop.nextitem] }}{% endfor %}
{% for i in range(9) if i is odd %}{{ loop.length }}{{ loop.cycle('a', 'b') }}{{ loop.depth }}{% endfor %}
{% for a in 'ab' %}{% for b in 'cd' if loop.first %}{{ loop.index }}{% endfor %}{{ a }}{% endfor %}
{% set s = namespace(go=true) %}{% for i in list if s.go %}{{ i }}{% set s.go = false %}{% endfor %}
{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}{{ i }}{% endfor %}
{% for i in x %}a{% else %}b{% endfor %}{% for i in [1] %}c{% break %}{% else %}d{% endfor %}
{% for k in table %}{{ k }}{% endfor %}{% for k, v in table.items() %}{{ v }}{% endfor %}
{% macro f(a, b=a + 1, c=none) %}{{ a }}{{ b }}{{ c }}{% endmacro %}{{ f(1) }} {{ f(c=3, a=2) }}
{% macro f(k) %}{{ k }}{{ f(k - 1) if k }}{% endmacro %}{{ f(3) | length }} {{ f() }}
{% macro f() %}{{ i }}{{ loop is defined }}{% endmacro %}{% for i in list %}{{ f() }}{% endfor %}
{{ table | tojson }} {{ text | tojson }} {{ '<\'"\\\n\x01\x7f' | tojson }} {{ (1, none) | tojson }}
{{ table | tojson(indent=2) }} {{ [[], {}] | tojson(indent='\t') }} {{ [1] | tojson(indent=0) }}
{{ table | tojson(sort_keys=true, separators=(',', ':')) }} {{ text | tojson(ensure_ascii=true) }}
{{ {1: 1, none: 2, 0.5: 3, false: 4, 1.0: 5} | tojson }}
{{ x | default('a') }} {{ none | default('a') }} {{ '' | d('a', true) }} {{ x | default }}
{{ '\u3000\x1f a\xa0\n' | trim }}|{{ 'éaé' | trim('é') }}|{{ none | trim }}|{{ '\u200b' | trim }}
{{ text | upper }} {{ text | lower }} {{ 'İ ΟΔΟΣ. Σ ﬁ' | lower }} {{ 'éCOLE b' | capitalize }}
{{ "it's a-b_c (d" | title }} {{ "it's a-b_c (d".title() }}
{{ 'a\n\nb\r\nc\n' | indent }}|{{ 'a\n\nb' | indent('>', true, true) }}|{{ '' | indent(first=true) }}
{{ 'aaa' | replace('a', 1, 2) }} {{ 'aaa'.replace('aa', 'b') }} {{ 121 | replace(1, 3) }}
{{ ' 12 ' | int }} {{ '1_0' | int }} {{ '-2.9' | int }} {{ 'a' | int(7) }} {{ none | int }}
{{ '1e2' | float }} {{ 3 | float }} {{ '0x1' | float }} {{ 2.9 | int }} {{ -1.5 | abs }}
{{ '<' | safe + '<\'&' }} {{ '"' + '"' | safe }} {{ '<' | safe ~ '<' }} {{ ' <' | safe | trim + '>' }}
{{ '%s, %d%%' % ('a', 3) }} {{ '%s' % list }} {{ '%s%s' | format(1, 2) }}
{{ '{}{{{}}}'.format('a', 1) }} {{ '{1}{0}{k}'.format('a', 'b', k=none) }}
{{ list | first }} {{ text | last }} {{ [] | first }} {{ list | reverse | list }} {{ 'aé' | reverse }}
{{ list | join }} {{ messages | join('/', attribute='role') }} {{ table | list }} {{ x | items | list }}
{{ ['b', 'A', 'a', 'B'] | sort }} {{ ['b', 'A', 'a', 'B'] | sort(true) }} {{ 'bAa' | sort(false, true) }}
{{ table | dictsort }} {{ {'a': 2, 'b': 1} | dictsort(by='value') }} {{ 'aAb' | unique | list }}
{{ list | min }} {{ list | max }} {{ [] | max }} {{ list | sum(start=1) }} {{ [[1], [2]] | sum(0) }}
{{ messages | map(attribute='tool_calls.0.name', default={}) | list }} {{ 'ab' | map('upper') | list }}
{{ list | select('>', 1) | list }} {{ list | reject('in', [1]) | list }} {{ [0, 1] | select | list }}
{{ messages | selectattr('content') | rejectattr('role', 'eq', 'user') | list | length }}
{{ 'true' if [] | select }} {{ none | selectattr('a') | list }} {{ list | select is sequence }}
{{ [1 is number, true is number, true is integer, 1.0 is float, 1 is boolean, 1 is true] }}
{{ [table is sequence, text is iterable, none is iterable, table is mapping, none is none] }}
{{ [4 is even, 9 is divisibleby 3, 0 is sameas false, x is not undefined, 1 is le(1)] }}
{{ ' a  b '.split() }} {{ ' a  b '.split(none, 1) }} {{ 'a,,b'.split(',') }} {{ ''.split(',') }}
{{ 'a.b.c'.split('.', 1) }} {{ 'aaa'.rsplit('aa') }} {{ ' a b '.rsplit(maxsplit=1) }}
{{ 'a\r\nb\u2028\nc'.splitlines() }} {{ 'xay'.lstrip('yx') }} {{ 'xay'.rstrip('yx') }}
{{ text.startswith('Gr') }} {{ text.endswith(('a', '🌊')) }} {{ text.find('e') }} {{ text.count('Ο') }}
{{ 'ab'.removeprefix('a') }} {{ 'ab'.removesuffix('a') }} {{ '-'.join('abc') }} {{ list.index(2) }}
{{ table.get('z') }} {{ table.get('z', 1) }} {{ table.keys() | list }} {{ table.values() | length }}
{{ range(3) | list }} {{ range(5, 0, -2) | list }} {{ range(2, 9)[-1] }} {{ dict([(1, 2)], a=3) }}
{% if false %}{{ 1 | no_such_filter }}{% endif %}a
{{ x.a }}
{{ x + 1 }}
{{ x() }}
{{ x | tojson }}
{{ x | int }}
{{ (1, []) in table }}
{{ 'a' + 1 }}
{{ 'a' < 1 }}
{{ 1 in 'a' }}
{{ 'a' in none }}
{{ none | length }}
{{ list | select | length }}
{{ list[::0] }}
{{ nothing[1:] }}
{{ list | items | list }}
{{ ', '.join(list) }}
{{ '%s%s' % 1 }}
{{ range(100001) | length }}
{{ table.update({}) }}
{{ namespace(_a=1) }}
{% for a in none %}{% endfor %}
{% set a, b = list %}
{% set table.a = 1 %}
{% macro f(a) %}{% endmacro %}{{ f(1, 2) }}
{% macro f(a) %}{% endmacro %}{{ f(1, a=2) }}
{{ }}
{{ 1 2 }}
{{ '\x4' }}
{# a
"""


def main() -> None:
    templates = [(CHAPTER / "tests/seeds/jinja/chat").read_text(), "a\r\n{{ 'b\r\nc' }}\rd\r\n"]
    templates += [line.replace("¶", "\n") for line in TEMPLATES.strip().splitlines()]
    cases = [{"template": template, **render(template, VARIABLES)} for template in templates]
    lines = ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases)
    text = f'{{"variables": {json.dumps(VARIABLES)},\n"cases": [\n{lines}\n]}}\n'
    (CHAPTER / "tests/samples/template_cases.json").write_text(text)


if __name__ == "__main__":
    main()
