"""Mines hard examples: scores pictures by the entropy of a timm model's prediction, in nats.

tiara search --source examples/clipart.zip --exec "python3 examples/entropy.py resnet18.tv_in1k"
"""

import sys

from protocol import serve
from timm_class import classifier
from torch.distributions import Categorical

if __name__ == "__main__":
    logits = classifier(*sys.argv[1:])
    serve(lambda pictures: Categorical(logits=logits(pictures)).entropy().tolist())
