#!/usr/bin/env python3
"""Hold libgradus's tokenizer to transformers, to tokenizers, and to llama.cpp's published ids."""

import ctypes
import itertools
import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from ctypes import POINTER, byref, c_bool, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import tokenizers
import transformers
from huggingface_hub import snapshot_download

from gradus import Gradus, GradusError
from llama_cpp_source import llama_cpp_source

Json = dict[str, Any]
Files = dict[str, Json | str]  # of a folder, by name
Encode = Callable[[str, bool], list[int]]
Decode = Callable[[list[int], bool], str]

ROOT = Path(__file__).resolve().parents[2]
STORY = (ROOT / "03-tensors/examples/lighthouse.txt").read_text()
FILES = ["config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.json", "merges.txt"]

# Texts are strung together from these, so that each kind of character meets each other.
FRAGMENTS = [
    *["the", "The", " sea", "keeper", "x", "a", "aaa", "'s", "'S", "'ll", "'\u017f", "don't", "_"],
    *[" ", " ", "  ", "    ", "\n", "\n\n", "\r\n", "\t", "\x0b", "\x85", "\xa0", "\u180e"],
    *["\u2028", "\u3000", "\u200d", "\ufeff", "\x04", "\x1d", "\x7f", "\xad", "▁", "Ġ"],
    *["1", "42", "12345", "3.14", "²", "½", "\u0663", "\u2167", ".", ",", "?!", "-", "$", "<", "|"],
    *[
        "é",
        "e\u0301",
        "\u0323\u0307",
        "q\u0307\u0323",
        "\u212b",
        "\ufb01",
        "\uff21",
        "İ",
        "ẞ",
        "ΟΣ",
    ],
    *[
        "灯台",
        "、",
        "한",
        "\u1112\u1161\u11ab",
        "море",
        "بحر",
        "समुद्र",
        "🌊",
        "👩\u200d🚀",
        "\U0010ffff",
    ],
    *["<|endoftext|>", "<|im_end|>", "<s>", "</s>", "<|sep|>", "[X]", "[x]", "<0x41>", "Tide"],
]


def hard_texts(count: int) -> list[str]:
    chance = random.Random(0)
    strung = ("".join(chance.choices(FRAGMENTS, k=chance.randint(1, 12))) for _ in range(count))
    return ["", *FRAGMENTS, *strung]


class Ours:
    """A tokenizer in libgradus."""

    def __init__(self, library: Gradus, path: Path) -> None:
        bind, size = library.function, POINTER(c_size_t)
        opener = bind("gr_tokenizer_open", c_void_p, c_void_p, c_char_p)
        self.handle = opener(library.context, bytes(path))
        self.size = bind("gr_tokenizer_size", c_int32, c_void_p)(self.handle)
        self.encoder = bind(
            "gr_tokenizer_encode", POINTER(c_int32), c_void_p, c_char_p, c_bool, size
        )
        self.decoder = bind(
            "gr_tokenizer_decode", c_void_p, c_void_p, c_void_p, c_size_t, c_bool, size
        )
        self.role_finder = bind("gr_tokenizer_special_id", c_int32, c_void_p, c_char_p)

    def encode(self, text: str, add_special_tokens: bool) -> list[int]:
        count = c_size_t()
        ids = self.encoder(self.handle, text.encode(), add_special_tokens, byref(count))
        return list(ids[: count.value])

    def decode(self, ids: list[int], skip_special_tokens: bool) -> str:
        length, array = c_size_t(), (c_int32 * len(ids))(*ids)
        text = self.decoder(self.handle, array, len(ids), skip_special_tokens, byref(length))
        return ctypes.string_at(text, length.value).decode()

    def difference(self, encode: Encode, decode: Decode, texts: list[str]) -> str | None:
        """The first text, or row of random ids, on which a peer does something else."""
        chance = random.Random(1)
        for text, flag in zip(texts, itertools.cycle((True, True, False))):
            ours, theirs = self.encode(text, flag), encode(text, flag)
            if ours != theirs:
                return f"{text[:200]!a} gives {ours[:60]}, not {theirs[:60]}"
            for ids in (ours, chance.choices(range(self.size), k=6)):
                got, expected = self.decode(ids, not flag), decode(ids, not flag)
                if got != expected:
                    return f"{ids[:60]} gives {got[:200]!a}, not {expected[:200]!a}"
        return None


# ---- Small tokenizers, and their variations


def part(kind: str, **settings: object) -> Json:
    return {"type": kind, **settings}


def byte_level(*, add_prefix_space: bool = False, use_regex: bool = True) -> Json:
    return part(
        "ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=True, use_regex=use_regex
    )


def token(content: str, **flags: bool) -> Json:
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"content": content, **plain, **flags}


def small_byte_level() -> Json:
    path = ROOT / "08-fusion-codegen/tests/samples/tiny-gpt2/tokenizer.json"
    return dict(json.loads(path.read_text()))


def small_llama() -> Json:
    """With the parts of Llama 2's tokenizer.json."""
    trained = tokenizers.SentencePieceBPETokenizer()
    special = ["<unk>", "<s>", "</s>"]
    bytes_ = [f"<0x{byte:02X}>" for byte in range(256)]
    trained.train_from_iterator([STORY], 420, special_tokens=special + bytes_, show_progress=False)
    trained.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    file: Json = json.loads(trained.to_str())
    spaces = part("Replace", pattern={"String": " "}, content="▁")
    decoders = [part("Replace", pattern={"String": "▁"}, content=" "), part("ByteFallback")]
    decoders += [part("Fuse"), part("Strip", content=" ", start=1, stop=0)]
    return file | {
        "added_tokens": file["added_tokens"][: len(special)],
        "normalizer": part("Sequence", normalizers=[part("Prepend", prepend="▁"), spaces]),
        "pre_tokenizer": None,
        "decoder": part("Sequence", decoders=decoders),
        "model": file["model"] | {"byte_fallback": True, "fuse_unk": True},
    }


def with_added(file: Json, *tokens: Json) -> Json:
    vocabulary = file["model"]["vocab"]
    new_ids = itertools.count(len(vocabulary))
    listed = [t | {"id": vocabulary.get(t["content"]) or next(new_ids)} for t in tokens]
    return file | {"added_tokens": file["added_tokens"] + listed}


def showing_words(file: Json, cutter: Json) -> Json:
    """A space goes before each word, so that every cut shows in the ids."""
    steps = [cutter, byte_level(add_prefix_space=True, use_regex=False)]
    return file | {"pre_tokenizer": part("Sequence", pretokenizers=steps)}


def normalizer_variations(file: Json) -> Iterator[Json]:
    for kind in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "ByteLevel"):
        yield file | {"normalizer": part(kind)}
    for left, right in ((True, False), (False, True)):
        yield file | {"normalizer": part("Strip", strip_left=left, strip_right=right)}
    for pattern in ({"String": "."}, {"Regex": " {2,}|(?<=.)a*"}, {"Regex": r"^\s|\d$"}):
        yield file | {"normalizer": part("Replace", pattern=pattern, content="$0-")}


def pre_tokenizer_variations(file: Json) -> Iterator[Json]:
    behaviors = ("Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext")
    for behavior, invert, regex in itertools.product(behaviors, (False, True), (r"\p{L}", "a*")):
        split = part("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)
        yield showing_words(file, split)
    for regex in (
        transformers.models.qwen2.tokenization_qwen2.PRETOKENIZE_REGEX,
        r"\w+|[^\S\n]+|\W",
        r"[]\w]{,2}\u00e9|[\x{4e00}-\x{9fa5}]++|\p{N}{1,3}(?=\D)|(?<![\x41-\x5a])\P{Ll}",
    ):
        split = part("Split", pattern={"Regex": regex}, behavior="Isolated", invert=False)
        yield showing_words(file, split)
    for cutter in (
        byte_level(),
        part("Digits", individual_digits=True),
        part("Digits", individual_digits=False),
        part("Punctuation"),
        part("Punctuation", behavior="Contiguous"),
        part("Whitespace"),
        part("WhitespaceSplit"),
        part("CharDelimiterSplit", delimiter="."),
    ):
        yield showing_words(file, cutter)
    yield file | {"pre_tokenizer": byte_level(add_prefix_space=True)}


def added_token_variations(file: Json) -> Iterator[Json]:
    for flag in ("special", "normalized", "lstrip", "rstrip", "single_word"):
        tokens = [token(text, **{flag: True}) for text in ("[X]", "Tide", "the", "aa", "<|sep")]
        yield with_added(file, *tokens, token("<|sep|>"))
        yield with_added(file | {"normalizer": part("Lowercase")}, *tokens, token("42 "))
    yield with_added(file, token("[X]", lstrip=True, rstrip=True), token("  ", normalized=True))


def other_variations(file: Json) -> Iterator[Json]:
    model, end = file["model"], "<|endoftext|>"
    yield file | {"model": model | {"ignore_merges": True, "merges": model["merges"][::2]}}
    yield file | {"model": model | {"merges": model["merges"] + model["merges"][:9]}}
    for unknown, fuse in ((None, False), (end, False), (end, True)):
        changed = model | {"unk_token": unknown, "fuse_unk": fuse}
        yield file | {"pre_tokenizer": None, "decoder": None, "model": changed}
    special = {"SpecialToken": {"id": "two", "type_id": 0}}
    single = [special, {"Sequence": {"id": "A", "type_id": 0}}, special]
    two = {"two": {"id": "two", "ids": [0, 1], "tokens": [end, "!"]}}
    template = part("TemplateProcessing", single=single, pair=single, special_tokens=two)
    yield file | {"post_processor": part("Sequence", processors=[byte_level(), template])}
    yield file | {"post_processor": part("BertProcessing", cls=["!", 1], sep=[end, 0])}


def llama_variations(file: Json) -> Iterator[Json]:
    yield file
    yield with_added(file, token("Tide", normalized=True))
    strip = part("Strip", strip_left=True, strip_right=False)
    squeeze = part("Replace", pattern={"Regex": " {2,}|1"}, content="x")
    for scheme, split in itertools.product(("always", "first", "never"), (False, True)):
        metaspace = part("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)
        for normalizer in (None, strip, squeeze) if scheme == "first" else (None,):
            yield file | {
                "normalizer": normalizer,
                "pre_tokenizer": metaspace,
                "decoder": metaspace,
            }


def folder_variations(gpt2: Json, llama: Json) -> Iterator[Files]:
    merges = "".join(f"{' '.join(pair)}\n" for pair in gpt2["model"]["merges"])
    pair: Files = {"vocab.json": gpt2["model"]["vocab"], "merges.txt": merges}
    whole: Files = {"tokenizer.json": gpt2}
    stripping = {"__type": "AddedToken", **token("[X]", lstrip=True)}
    configs: list[Json] = [
        {},
        {"add_prefix_space": True, "add_bos_token": True, "add_eos_token": True},
        {"pad_token": "[X]", "eos_token": "</s>", "unk_token": None, "tide_token": "Tide"},
        {"mask_token": stripping, "additional_special_tokens": ["<s>", "the"]},
        {"extra_special_tokens": {"tide_token": "Tide"}, "clean_up_tokenization_spaces": True},
        {"added_tokens_decoder": {"320": token("[X]", rstrip=True), "321": token("Tide")}},
        {"added_tokens_decoder": {"320": token("[X]", rstrip=True)}, "sep_token": "[X]"},
        {"split_special_tokens": True, "model_max_length": 10**30, "padding_side": "left"},
    ]
    older: Files = {
        "added_tokens.json": {"Tide": 321, "<|sep|>": 320},
        "special_tokens_map.json": {"sep_token": "<|sep|>", "pad_token": token("<s>", rstrip=True)},
    }
    generic = {"tokenizer_class": "PreTrainedTokenizerFast"}
    for kind, files, more in (
        ("gpt2", pair, {}),
        ("gpt2", whole, {}),
        ("qwen2", pair, {"tokenizer_class": "GPT2Tokenizer"}),
        ("llama", whole, generic),
        ("llama", whole, {"tokenizer_class": "LlamaTokenizerFast"}),
    ):
        for config, others in [*((c, {}) for c in configs), ({}, older), (configs[5], older)]:
            named = {"config.json": {"model_type": kind}, "tokenizer_config.json": config | more}
            yield files | named | others
    cut = {"max_length": 2, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
    padding: Json = {"strategy": {"Fixed": 9}, "direction": "Left", "pad_to_multiple_of": None}
    padding |= {"pad_id": 1, "pad_type_id": 0, "pad_token": "!"}
    llama_type: Files = {"config.json": {"model_type": "llama"}}
    yield llama_type | {"tokenizer.json": gpt2 | {"truncation": cut, "padding": padding}}
    for config in ({}, {"legacy": True}, {"add_prefix_space": False}, generic):
        config = {"tokenizer_class": "LlamaTokenizer"} | config
        yield llama_type | {"tokenizer.json": llama, "tokenizer_config.json": config}


# ---- The checks


class Check:
    def __init__(self, library: Gradus, scratch: Path) -> None:
        self.library, self.scratch, self.failures = library, scratch, 0

    def judge(self, name: str, faults: list[str | None]) -> None:
        found = [f"  case {number}: {fault}" for number, fault in enumerate(faults) if fault]
        print(f"{name}: {len(faults) - len(found)} of {len(faults)} agree", *found, sep="\n")
        self.failures += len(found) + (not faults)

    def folder_of(self, files: Files) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, content in files.items():
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return folder

    def against_tokenizers(self, file: Json, texts: list[str]) -> str | None:
        peer = tokenizers.Tokenizer.from_str(json.dumps(file))
        return Ours(self.library, self.folder_of({"tokenizer.json": file})).difference(
            lambda text, add: peer.encode(text, add_special_tokens=add).ids, peer.decode, texts
        )

    def against_transformers(self, folder: Path, loader: type[Any], texts: list[str]) -> str | None:
        peer, ours = loader.from_pretrained(folder), Ours(self.library, folder)
        for role in peer.SPECIAL_TOKENS_ATTRIBUTES:
            expected = getattr(peer, f"{role}_id")
            if ours.role_finder(ours.handle, role.encode()) != (
                -1 if expected is None else expected
            ):
                return f"{role} is not {expected}"
        return ours.difference(
            lambda text, add: peer.encode(text, add_special_tokens=add),
            lambda ids, skip: peer.decode(ids, skip_special_tokens=skip),
            texts,
        )

    def real_models(self) -> None:
        texts = [STORY, Path(__file__).read_text(), *hard_texts(3000)]
        gpt2 = Path(snapshot_download("openai-community/gpt2", allow_patterns=FILES))
        smol = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=FILES))
        auto, generic = transformers.AutoTokenizer, transformers.PreTrainedTokenizerFast
        self.judge("GPT-2", [self.against_transformers(gpt2, auto, texts)])
        files: Files = {
            path.name: path.read_text() for path in gpt2.iterdir() if path.name in FILES
        }
        added = self.folder_of(files | {"added_tokens.json": {"<|sep|>": 50257}})
        self.judge(
            "GPT-2, with a token added", [self.against_transformers(added, auto, texts[:500])]
        )
        # AutoTokenizer's class for SmolLM2 leaves out the Digits step of its tokenizer.json.
        no_digits = [text for text in texts if not any(map(str.isnumeric, text))]
        cases = ((generic, texts), (auto, no_digits))
        self.judge("SmolLM2", [self.against_transformers(smol, *case) for case in cases])

    def variations(self) -> None:
        gpt2, llama, texts = small_byte_level(), small_llama(), hard_texts(400)
        for name, files in (
            ("normalizers", normalizer_variations(gpt2)),
            ("pre-tokenizers", pre_tokenizer_variations(gpt2)),
            ("added tokens", added_token_variations(gpt2)),
            ("models and post-processors", other_variations(gpt2)),
            ("Llama 2's parts", llama_variations(llama)),
        ):
            self.judge(name, [self.against_tokenizers(file, texts) for file in files])
        folders = map(self.folder_of, folder_variations(gpt2, llama))
        auto = transformers.AutoTokenizer
        self.judge("folders", [self.against_transformers(f, auto, texts[:300]) for f in folders])

    def published_ids(self) -> None:
        for name in ("gpt-2", "llama-bpe", "qwen2", "llama-spm"):
            path = llama_cpp_source() / f"models/ggml-vocab-{name}.gguf"
            ours = Ours(self.library, path)
            texts = Path(f"{path}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
            rows = [
                list(map(int, row.split())) for row in Path(f"{path}.out").read_text().splitlines()
            ]
            faults = [
                None
                if ours.encode(text, False) == ids and ours.decode(ids, False) == text
                else ascii(text)
                for text, ids in zip(texts, rows, strict=True)
            ]
            self.judge(f"the published ids of {name}", faults)


def main() -> None:
    library = Gradus(sys.argv[1])
    if not hasattr(library.library, "gr_tokenizer_open"):
        print("skipped: this build does not hold chapter 08")
        sys.exit(77)
    transformers.logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(library, Path(scratch))
        try:
            check.real_models()
            check.variations()
            check.published_ids()
        except GradusError as refusal:
            sys.exit(f"refused: {refusal}")
    sys.exit(check.failures > 0)


if __name__ == "__main__":
    main()
