"""What the lessons share. Import it before keras: it silences TensorFlow's start-up."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself whatever the log level, and networks this small gain nothing from it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
