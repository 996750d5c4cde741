"""Write golden.json: the ids that Hugging Face tokenizers gives for awkward, model-written texts.

Run in internal/tokenizer: python3 testdata/make_golden.py
"""

import json
from pathlib import Path

from tokenizers import Tokenizer

MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]

TEXTS = [
    "",
    " \t\r\n",
    "Where's my parcel?! It was due on 3/4, order #A-1182.",
    "unbelievably overcomplicated reauthorisation",
    "one[SEP]two [CLS] [sep] [SEP [[MASK]] [UNK]",
    "a<s>b </s> <mask>c \u00a0<mask> <pad><unk> <UNK> <u\u200bnk> <\u00fank> \uff1cunk\uff1e",
    "caf\u00e9 cafe\u0301 \u0301lone A\u030a\u0323 \u00aa\u0301 \u0130stanbul STRASSE \u1e9e \u039f\u0394\u039f\u03a3",
    "Где мой заказ? Ёлка й и\u0306",
    "我的订单在哪里？注文はどこ \uff76\uff9e 주문 \u1112\u1161\u11ab \uf900 \U0002b820\U0002b920",
    "أين طلبي؟ \u0600 1 मेरा ऑर्डर क\u093c \u0958 สั่งซื้ออยู่ไหน น้ำ",
    "\U0001f469\u200d\U0001f469\u200d\U0001f467 \U0001f44d\U0001f3fd ok\u2764\ufe0f \U0001f1e9\U0001f1ea \U0001fae8",
    "nul\x00bell\x07 v\x0bt n\x85l del\x7f soft\u00adhyphen \ufeffbom \ufffd \ue000 \u202eright",
    "line one\r\nline two\rthree\nfour\u2028five\u3000six",
    "\ufb01ne \uff21\uff22 \u00bd \u2122 \u2460 \u2026 \u201cquoted\u201d \u2014 \u00b4",
    "\u2581 \u2581\u2581a b\u2581c\u2581 ## ##ing",
    "\ua7cb \u2e43 a\u0897 a\u1abfb \u32ff \U00011938 \U0001d16d\U0001d165",
    "x" * 100,
    "x" * 101 + " next",
    "hahahahahahaha!!!!!!! 0000000 .......",
]


def main() -> None:
    lines = [f'"texts": {json.dumps(TEXTS, indent=0)}, "ids": {{']
    for name in MODELS:
        tokenizer = Tokenizer.from_pretrained(name)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        ids = json.dumps([tokenizer.encode(text).ids for text in TEXTS], separators=(",", ":"))
        lines.append(f'"{name}": {ids}' + ("," if name != MODELS[-1] else ""))
    Path(__file__).with_name("golden.json").write_text("{" + "\n".join(lines) + "}}\n")


if __name__ == "__main__":
    main()
