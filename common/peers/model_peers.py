"""Small random models of the Llama and Qwen families, as transformers saves them."""

from pathlib import Path

import tokenizers
import torch
import transformers
from tokenizers import decoders, normalizers, pre_tokenizers, processors

from gpt2_peers import Model

STORY = Path(__file__).resolve().parents[2] / "03-tensors/examples/lighthouse.txt"
BEGIN, TURN, END = "<|endoftext|>", "<|im_start|>", "<|im_end|>"
TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# Llama 3 takes up to three digits at a time, and Qwen one.
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
VOCABULARY = 280


def save_tokenizer(family: str, folder: Path) -> None:
    """Byte-level BPE with the family's pipeline. The special tokens come last, as they do there."""
    is_llama = family == "llama"
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=is_llama))
    pattern = tokenizers.Regex(PATTERN.replace("DIGITS", "{1,3}" if is_llama else ""))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(pattern, "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCABULARY - 3,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([STORY.read_text()], trainer)
    tokenizer.add_special_tokens([BEGIN, TURN, END])
    if is_llama:
        tokenizer.post_processor = processors.TemplateProcessing(
            f"{BEGIN} $A", f"{BEGIN} $A {BEGIN} $B:1", [(BEGIN, VOCABULARY - 3)]
        )
    else:
        tokenizer.normalizer = normalizers.NFC()
    roles = {"bos_token" if is_llama else "pad_token": BEGIN, "eos_token": END}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=TEMPLATE, **roles
    ).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def random_model(family: str, **settings: object) -> Model:
    """In bf16. Biases and norms are random too, since they start out all alike."""
    usual = {
        "vocab_size": VOCABULARY,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 256,
        "bos_token_id": VOCABULARY - 3,
        "eos_token_id": VOCABULARY - 1,
    }
    if family != "gpt2":
        usual |= {"intermediate_size": 64, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(family, **(usual | settings))
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model.to(torch.bfloat16)


def llama3_rope() -> dict[str, object]:
    """With a head of 8, one frequency stays, two are blended and one is slowed in full."""
    return {
        "rope_type": "llama3",
        "rope_theta": 100.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
