"""Each test kernel runs this first, and keeps none of its names."""

import gc

# Importing Keras and tracing a network make a million objects that last. Searching them for
# garbage at Python's usual pace costs half a second in every kernel.
gc.set_threshold(50_000, 20, 20)
del gc
