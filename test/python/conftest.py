import os

# oneDNN's kernels answer differently from TensorFlow's own, which are the oracle.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TFGRAPH_CACHE_DIR"] = ""  # No persistent cache, so that counts of compiles do not depend on earlier runs.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
