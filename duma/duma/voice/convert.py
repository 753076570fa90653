"""Turns Whisper's weights, as OpenAI publishes them, into the 8-bit form that faster-whisper runs.

CTranslate2's own converter needs PyTorch. This one fills in the same description of the model with NumPy arrays.
"""

import json
import shutil
from pathlib import Path
from typing import Any, Final

import numpy
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file

WEIGHTS: Final = "model.safetensors"
_COPIED: Final = ("tokenizer.json", "preprocessor_config.json")
FILES: Final = ("config.json", "generation_config.json", *_COPIED, WEIGHTS)

_TIMESTAMP_STEP: Final = 0.02


def convert(source: Path, target: Path) -> None:
    config, generation = _read(source / "config.json"), _read(source / "generation_config.json")
    weights = _Weights(load_file(source / WEIGHTS))
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    weights.fill(spec.encoder.conv1, "encoder.conv1")
    weights.fill(spec.encoder.conv2, "encoder.conv2")
    weights.fill_stack(spec.encoder, "encoder")
    weights.fill_stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights.take("decoder.embed_tokens.weight")

    spec.register_vocabulary(_vocabulary(_read(source / "tokenizer.json"), config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize("int8")
    spec.save(str(target))
    for name in _COPIED:
        shutil.copyfile(source / name, target / name)


class _Weights:
    """Hands out each array once and lets go of it, which keeps the peak of memory down."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = arrays

    def take(self, name: str) -> Any:
        return self._arrays.pop(f"model.{name}")

    def fill(self, layer: Any, name: str) -> None:
        layer.weight, layer.bias = self.take(f"{name}.weight"), self.take(f"{name}.bias")

    def fill_stack(self, stack: Any, name: str) -> None:
        stack.position_encodings.encodings = self.take(f"{name}.embed_positions.weight")
        self._fill_norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{name}.layers.{number}"
            self._fill_attention(layer.self_attention, f"{prefix}.self_attn", ["qkv"])
            if name == "decoder":
                self._fill_attention(layer.attention, f"{prefix}.encoder_attn", ["q", "kv"])
            self._fill_norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self.fill(layer.ffn.linear_0, f"{prefix}.fc1")
            self.fill(layer.ffn.linear_1, f"{prefix}.fc2")

    def _fill_attention(self, attention: Any, name: str, groups: list[str]) -> None:
        """Each group names the projections (query, key, value) that CTranslate2 wants joined into one matrix."""
        self._fill_norm(attention.layer_norm, f"{name}_layer_norm")
        *inputs, output = attention.linear
        for linear, group in zip(inputs, groups, strict=True):
            matrices = [self.take(f"{name}.{part}_proj.weight") for part in group]
            no_bias = numpy.zeros_like(matrices[0][:, 0])  # Whisper's keys have none.
            linear.weight = numpy.concatenate(matrices)
            linear.bias = numpy.concatenate(
                [no_bias if part == "k" else self.take(f"{name}.{part}_proj.bias") for part in group]
            )
        self.fill(output, f"{name}.out_proj")

    def _fill_norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self.take(f"{name}.weight"), self.take(f"{name}.bias")


def _vocabulary(tokenizer: Any, size: int) -> list[str]:
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens: list[str] = sorted(ids, key=ids.get)
    # Older tokenizers leave out the timestamps, which come last.
    return tokens + [f"<|{step * _TIMESTAMP_STEP:.2f}|>" for step in range(size - len(tokens))]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
