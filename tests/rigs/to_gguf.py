"""Downloads a model of the SmolLM2 family and writes it as a GGUF file for llama.cpp.

    python tests/rigs/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct FILE

llama.cpp's own converter needs PyTorch. This needs only gguf, huggingface_hub, ml_dtypes and safetensors.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - it teaches numpy the type that the weights have
from huggingface_hub import snapshot_download
from safetensors import safe_open

_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors"]
_Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(folder, target):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(folder / "model.safetensors", "numpy") as tensors:
        for name in tensors.keys():  # noqa: SIM118 - it is not a dict
            weights = tensors.get_tensor(name).astype("float32")
            if count := heads.get(name.split(".")[-2]):
                # The rotary embedding turns two halves of a head in Transformers, and neighbouring pairs in llama.cpp.
                weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            name = names.get_name(name, try_suffixes=[".weight"])
            if weights.ndim == 2:
                writer.add_tensor(name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
            else:
                writer.add_tensor(name, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


if __name__ == "__main__":
    model, target = sys.argv[1], Path(sys.argv[2])
    unfinished = target.with_suffix(".part")
    convert(Path(snapshot_download(model, allow_patterns=_FILES)), unfinished)
    unfinished.rename(target)
