"""Text in and out for build/embed and build/generate, which get any further options.

Needs: pip install 'tokenizers<1' huggingface_hub
"""

import argparse
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

MODELS = {"embed": "sentence-transformers/all-MiniLM-L6-v2", "generate": "openai-community/gpt2"}
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
BUILD = Path(__file__).parents[2] / "build"


def open_model(name: str) -> tuple[str, Tokenizer]:
    folder = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return folder, tokenizer


def run(command: list[str], tokenizer: Tokenizer, texts: list[str]) -> list[list[str]]:
    """Returns the words of each line that the program prints."""
    ids = "\n".join(" ".join(map(str, text.ids)) for text in tokenizer.encode_batch(texts))
    result = subprocess.run(command, input=ids, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(result.returncode)
    return [line.split() for line in result.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=MODELS)
    parser.add_argument("texts", nargs="+", help="sentences to compare with the first, or a prompt")
    parser.add_argument("--model", help="a folder, or a name on Hugging Face")
    asked, options = parser.parse_known_args()
    folder, tokenizer = open_model(asked.model or MODELS[asked.program])
    lines = run([str(BUILD / asked.program), *options, folder], tokenizer, asked.texts)
    if asked.program == "generate":
        print(asked.texts[0] + tokenizer.decode([int(word) for word in lines[0]]))
        return
    for text, line in zip(asked.texts, lines, strict=True):
        cosine = sum(float(a) * float(b) for a, b in zip(lines[0], line, strict=True))
        print(f"{cosine:6.3f}  {text}")


if __name__ == "__main__":
    main()
