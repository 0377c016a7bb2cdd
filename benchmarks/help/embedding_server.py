"""A Hugging Face embedding model behind OpenAI's /v1/embeddings, on one thread, for the benchmark.

pip install onnxruntime "tokenizers<1" huggingface_hub numpy
hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model_quantized.onnx --local-dir FOLDER
python benchmarks/help/embedding_server.py PORT FOLDER
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

PORT, FOLDER = int(sys.argv[1]), sys.argv[2]
tokenizer = Tokenizer.from_file(f"{FOLDER}/tokenizer.json")
tokenizer.enable_truncation(256)
tokenizer.no_padding()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(f"{FOLDER}/onnx/model_quantized.onnx", options)


def embed(text):
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return session.run(None, inputs)[0][0].mean(axis=0).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        body = json.dumps({"data": [{"index": n, "embedding": embed(text)} for n, text in enumerate(texts)]})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


HTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
