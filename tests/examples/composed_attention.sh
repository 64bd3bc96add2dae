#!/usr/bin/env bash
# Two builds of embed give the same embeddings for sentences of unequal lengths.
set -euo pipefail

model=$(mktemp -d)
trap 'rm -rf "$model"' EXIT
cat >"$model/config.json" <<END
{"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 2, "hidden_size": 48,
 "num_attention_heads": 3, "max_position_embeddings": 32, "vocab_size": 50, "layer_norm_eps": 1e-12}
END

embed() {
    { seq -s ' ' 19; echo 9 2; } | "$1" --device cpu --seed 1 "$model" | tr ' ' '\n'
}

paste <(embed "$1") <(embed "$2") |
    awk 'NF == 2 && ($1 - $2) ^ 2 < 1e-10 && $0 !~ /nan/ { alike++ } END { exit alike != 2 * 48 }'
