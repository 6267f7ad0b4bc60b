"""SmolLM3's published safetensors as a 4-bit GGUF file, one tensor in memory at a time."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from safetensors import safe_open

from soloncode.events import Json

Kind = gguf.GGMLQuantizationType


def convert(fetch: Callable[[str], str], target: Path) -> None:
    """`fetch` gives the local path of one of the model's files."""

    def read(name: str) -> Any:
        return json.loads(Path(fetch(name)).read_bytes())

    config = read("config.json")
    shard_of = read("model.safetensors.index.json")["weight_map"]
    shards: Json = {shard: safe_open(fetch(shard), "numpy") for shard in sorted(set(shard_of.values()))}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(target, "smollm3")
    _describe(writer, config)
    _add_tokenizer(writer, read("tokenizer.json"), config)
    for name, shard in shard_of.items():
        shape = gguf.quant_shape_to_byte_shape(shards[shard].get_slice(name).get_shape(), _kind(name))
        renamed = str(names.get_name(name, try_suffixes=[".weight"]))
        writer.add_tensor_info(renamed, shape, np.dtype(np.uint8), math.prod(shape), _kind(name))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, shard in shard_of.items():
        tensor = shards[shard].get_tensor(name)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head; transformers rotates its two halves.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.write_tensor_data(gguf.quantize(tensor.astype(np.float32), _kind(name)))
    writer.close()


def _kind(name: str) -> Kind:
    if "norm" in name:
        return Kind.F32
    # These lose most from rounding, and are a small part of the work for each token.
    return Kind.Q8_0 if name.split(".")[-2] in ("embed_tokens", "k_proj", "v_proj") else Kind.Q4_0


def _describe(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, config: Json) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(Path(__file__).with_name("template.jinja").read_text("utf-8"))
