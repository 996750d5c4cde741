"""Print the ids that Hugging Face tokenizers gives: one JSON list for each text.

Usage: python3 reference.py TOKENIZER_JSON < texts.json
"""

import json
import sys

from tokenizers import Tokenizer


def main() -> None:
    tokenizer = Tokenizer.from_file(sys.argv[1])
    tokenizer.no_padding()
    tokenizer.no_truncation()
    texts = json.load(sys.stdin.buffer)
    ids = []
    for at in range(0, len(texts), 1000):
        ids += [encoding.ids for encoding in tokenizer.encode_batch_fast(texts[at : at + 1000])]
    print(json.dumps(ids))


if __name__ == "__main__":
    main()
