"""Small models from torchvision and transformers against eager mode."""

import os
import unittest

import torch
import torchvision
import transformers
from support import DEVICE, Case, compiled, integers, random

SIZES = {
    "vocab_size": 50,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
}


def resnet():
    whole = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], 5)
    whole.layer3 = whole.layer4 = torch.nn.Identity()
    whole.fc = torch.nn.Linear(128, 5)
    return whole.to(DEVICE)


def llama():
    config = transformers.LlamaConfig(**SIZES, num_key_value_heads=2, initializer_range=0.3)
    return transformers.LlamaForCausalLM(config).to(DEVICE)


class Vision(Case):
    def test_resnet_frozen(self):
        self.check(resnet().eval(), random(2, 3, 32, 32), freeze=True)

    def test_resnet_training(self):
        self.check_gradients(resnet(), random(2, 3, 32, 32), tolerance=1e-3)

    def test_mobilenet(self):
        blocks = torchvision.models.mobilenet_v3_small().features[:2]
        self.check_gradients(blocks.to(DEVICE), random(2, 3, 16, 16), tolerance=2e-3)

    def test_vision_transformer(self):
        model = torchvision.models.VisionTransformer(16, 8, 1, 2, 16, 32, num_classes=5).to(DEVICE)
        torch.nn.init.normal_(model.heads.head.weight)
        self.check(model.eval(), random(2, 3, 16, 16))


class Language(Case):
    def check_training(self, model, *inputs):
        with self.assertLogs("anydnn.torch", "INFO") as logs:
            self.check_gradients(model, *inputs, fallback=True)
        left = {record.message.split()[0] for record in logs.records}
        self.assertEqual(left, {"aten.embedding_dense_backward.default"})

    @unittest.skipUnless(DEVICE == "cpu", "on a card, eager mode draws other masks")
    def test_bert_training_with_dropout(self):
        mask = torch.tensor([[1] * 6, [1] * 4 + [0] * 2], device=DEVICE)
        model = transformers.BertModel(transformers.BertConfig(**SIZES))
        self.check_training(model, integers(50, 2, 6), mask)

    def test_the_layers_of_torch_nn(self):
        x, is_padding = random(2, 5, 16), torch.arange(10, device=DEVICE).view(2, 5) > 7
        is_future = torch.ones(5, 5, dtype=torch.bool, device=DEVICE).triu(1)
        settings = {"batch_first": True, "device": DEVICE}
        post = torch.nn.TransformerEncoderLayer(16, 2, 8, **settings).eval()
        pre = torch.nn.TransformerEncoderLayer(
            16, 2, 8, 0, "gelu", norm_first=True, **settings
        ).eval()

        def f(x):
            return (
                post(x, src_key_padding_mask=is_padding),
                pre(x, is_future),
                post.self_attn(x, x, x, is_padding),
                post.self_attn(x, x, x, need_weights=False),
            )

        with torch.inference_mode():
            self.assert_same(compiled(f)(x), f(x), strides=False)

    def test_llama_training(self):
        model = llama()
        model.config.use_cache = False
        self.check_training(model, integers(50, 2, 6))

    def test_llama_generates_the_tokens_of_eager_mode(self):
        self.check_generation(llama().eval(), integers(50, 1, 5))

    @unittest.skipUnless(os.environ.get("ANYDNN_TEST_DOWNLOADS"), "downloads 270 MB")
    def test_smollm2_generates_the_tokens_of_eager_mode(self):
        name = "HuggingFaceTB/SmolLM2-135M-Instruct"
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        prompt = tokenizer("The capital of France is", return_tensors="pt").input_ids
        self.check_generation(model.to(DEVICE), prompt.to(DEVICE))

    def check_generation(self, model, prompt):
        settings = {"min_new_tokens": 6, "max_new_tokens": 6, "do_sample": False}
        expected = model.generate(prompt, **settings)
        options = {"fallback": False, "freeze": True}
        model.forward = torch.compile(model.forward, backend="anydnn", options=options)
        self.assert_same(model.generate(prompt, **settings), expected)
