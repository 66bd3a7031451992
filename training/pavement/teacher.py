"""Carries the few drawn masks over to streets in other countries.

The drawn masks show one corner of Brazil and one campus. DINOv2's features hardly change from
place to place, so a linear classifier on them, fitted to those masks, can label RDD's streets.
It is far too slow to ship; the small network learns from its confident answers.
"""

from typing import Any

import cv2
import numpy as np
import timm
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from roadwatch.pavement.classes import CRACK, POTHOLE
from training.pavement.sets import DAMAGE, SURFACE, UNKNOWN, WAY, Pixels, Sample
from training.pictures.loop import DEVICE, ON_GPU, autocast

BACKBONE = f"vit_{'base' if ON_GPU else 'small'}_patch14_dinov2.lvd142m"
TOKEN_PX = 14
MOST_TOKENS = 400
TOKENS_FITTED = 120  # of each picture
SURE_OF_PIXEL = 0.75
SURE_OF_PICTURE = 0.6


class Teacher:
    def __init__(self, drawn: list[Sample]) -> None:
        backbone = timm.create_model(BACKBONE, pretrained=True, dynamic_img_size=True)
        self._backbone: Any = backbone.eval().to(DEVICE)
        random = np.random.default_rng(0)
        features, labels = [], []
        for sample in drawn:
            tokens = self._tokens(sample)
            label = cv2.resize(
                sample.label, tokens.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
            )
            chosen = random.permutation(label.size // 3)[:TOKENS_FITTED]
            features.append(tokens.reshape(-1, tokens.shape[2])[chosen])
            labels.append(label.reshape(-1, 3)[chosen])
        x, y = np.concatenate(features), np.concatenate(labels)
        self._classifiers = {}
        for channel in (WAY, SURFACE):
            known = y[:, channel] != UNKNOWN
            classifier = LogisticRegression(alpha=333, class_weight="balanced", max_iter=200)
            self._classifiers[channel] = classifier.fit(x[known], y[known, channel])

    def complete(self, sample: Sample) -> None:
        """Fills in the way and its surface where they are unknown and the teacher is sure."""
        tokens, label = self._tokens(sample), sample.label
        label[np.isin(label[..., DAMAGE], (CRACK, POTHOLE)), WAY] = 1
        way, surface = (self._chances(channel, tokens, label) for channel in (WAY, SURFACE))
        fill = (label[..., WAY] == UNKNOWN) & (way.max(2) >= SURE_OF_PIXEL)
        label[fill, WAY] = way.argmax(2)[fill]
        # One surface for the whole picture: token by token, a crack would read as a paver's joint.
        unnamed = (label[..., WAY] == 1) & (label[..., SURFACE] == UNKNOWN)
        if unnamed.any() and (mean := surface[unnamed].mean(0)).max() >= SURE_OF_PICTURE:
            label[unnamed, SURFACE] = self._classifiers[SURFACE].classes_[mean.argmax()]
        label[label[..., WAY] != 1, SURFACE:] = UNKNOWN

    def _chances(self, channel: int, tokens: NDArray[np.float32], label: Pixels) -> NDArray[Any]:
        chances = self._classifiers[channel].predict_proba(tokens.reshape(-1, tokens.shape[2]))
        return cv2.resize(chances.reshape(*tokens.shape[:2], -1), label.shape[1::-1])

    @torch.inference_mode()
    def _tokens(self, sample: Sample) -> NDArray[np.float32]:
        height, width = sample.picture.shape[:2]
        scale = min(1 / TOKEN_PX, (MOST_TOKENS / (height * width)) ** 0.5)
        rows, columns = round(height * scale), round(width * scale)
        size = (columns * TOKEN_PX, rows * TOKEN_PX)
        picture = cv2.resize(sample.picture, size, interpolation=cv2.INTER_AREA)
        batch = torch.from_numpy(picture).permute(2, 0, 1)[None]
        config = self._backbone.pretrained_cfg
        mean, spread = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
        with autocast():
            tokens = self._backbone.forward_features(((batch / 255 - mean) / spread).to(DEVICE))
        grid: NDArray[np.float32] = tokens[0, 1:].float().cpu().numpy().reshape(rows, columns, -1)
        return grid
