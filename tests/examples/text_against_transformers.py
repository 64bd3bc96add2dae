"""Holds build/embed and build/generate against Hugging Face transformers in f32.

Embeddings must agree to a cosine of 0.9999 (0.999 in 16 bits), and 32 generated tokens exactly.
It needs PyTorch and transformers, so `make test` leaves it out.
"""

import argparse
import sys
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/text"))
from text import BUILD, MODELS, open_model, run

SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "Yes.",
    "Zoë's café sells 3 kinds of crêpes, and closes at half past six on every day but Sunday.",
]
PROMPT, NEW_TOKENS = "The history of computing began", 32


def check_embed(name, ours, dtype):
    batch = AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    states = AutoModel.from_pretrained(name)(**batch).last_hidden_state
    expected = (states * batch.attention_mask[..., None]).sum(1).double()
    found = torch.tensor([[float(word) for word in line] for line in ours(SENTENCES)]).double()
    cosine = float(torch.cosine_similarity(found, expected).min())
    return cosine >= (0.9999 if dtype == "f32" else 0.999), f"the least cosine is {cosine:.8f}"


def check_generate(name, ours, dtype):
    prompt = AutoTokenizer.from_pretrained(name)(PROMPT, return_tensors="pt")
    model = AutoModelForCausalLM.from_pretrained(name)
    text = model.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)
    expected = text[0, prompt.input_ids.shape[1] :].tolist()
    found = [int(word) for word in ours([PROMPT])[0]]
    same = sum(a == b for a, b in zip(found, expected, strict=True))
    return same == NEW_TOKENS, f"{same} of {NEW_TOKENS} tokens are the same"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=MODELS)
    parser.add_argument("--model")
    parser.add_argument("--build", default=BUILD, type=Path)
    parser.add_argument("--device", default="best")
    parser.add_argument("--type", default="f32", choices=["f32", "f16", "bf16"])
    asked = parser.parse_args()
    name = asked.model or MODELS[asked.program]
    folder, tokenizer = open_model(name)
    command = [asked.build / asked.program, "--device", asked.device, "--type", asked.type, folder]

    torch.set_grad_enabled(False)
    check = check_embed if asked.program == "embed" else check_generate
    passed, finding = check(name, lambda texts: run(command, tokenizer, texts), asked.type)
    print(f"{'pass' if passed else 'FAIL'}  {name}: {finding}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
