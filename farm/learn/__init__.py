"""Networks that learn from renders alone, and their scores on photographs. It needs the `train` extra."""

import os

# timm fetches ImageNet weights through the Hugging Face client, which would also report on its use.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
