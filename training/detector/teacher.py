"""A vision transformer that learns the labels first, and then teaches the small network.

A few thousand labelled pictures are too few for MobileNet, and DINOv2 has learned from millions.
It is much too slow to ship, so the small network imitates it: its boxes, its doubts, and what it
sees in every cell, on endless new views.
"""

from collections.abc import Iterator
from typing import Any, cast

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.detector.loss import detection_loss, imitation_loss
from training.detector.network import ROWS, STRIDE, Network, branches, residuals
from training.pictures.backbone import conv_block
from training.pictures.loop import DEVICE, ON_GPU, Batch, Schedule, as_input

TEACHER = "vit_base_patch14_dinov2.lvd142m"
WIDTH = 192
LAYERS_READ = 4
BLENDED_SHARE = 1 / 3
LABEL_WEIGHT, FEATURE_WEIGHT = 0.5, 2.0  # beside 1 for the teacher's boxes and scores


class Teacher(nn.Module):
    """Takes and gives what `Network` does, on the same grid of cells."""

    def __init__(self, name: str = TEACHER, pretrained: bool = True) -> None:
        super().__init__()
        shape: dict[str, Any] = {"img_size": ROWS, "patch_size": STRIDE, "dynamic_img_size": True}
        self.backbone = cast(Any, timm.create_model(name, pretrained, drop_path_rate=0.2, **shape))
        self.backbone.reset_classifier(0)
        self.channels: int = self.backbone.embed_dim
        self.merge = nn.Sequential(
            conv_block(LAYERS_READ * self.channels, WIDTH, 1), *residuals(WIDTH, (1, 2))
        )
        self.edges, self.classes = branches(WIDTH)
        for key in ("mean", "std"):
            values = torch.tensor(self.backbone.pretrained_cfg[key])
            self.register_buffer(key, 255 * values.view(3, 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.outputs_and_features(pictures)[0]

    def outputs_and_features(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = self.get_buffer("mean"), self.get_buffer("std")
        depth = len(self.backbone.blocks)
        maps = self.backbone.forward_intermediates(
            ((pictures - mean) / spread).to(mean.dtype),
            [depth * part // LAYERS_READ - 1 for part in range(1, LAYERS_READ + 1)],
            norm=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        rows = pictures.shape[2] // STRIDE
        stacked = torch.unflatten(torch.cat(maps, -1), 1, (rows, -1)).permute(0, 3, 1, 2)
        merged = self.merge(stacked)
        outputs = torch.cat([self.edges(merged), self.classes(merged)], 1)
        return outputs, stacked[:, -self.channels :]


def teacher_schedule(minutes: float) -> Schedule:
    """Gentle, and gentlest at the first layers, so that what DINOv2 knows is kept."""
    return Schedule(minutes, 1e-3, backbone_share=0.08, first_layer_share=0.1)


class Pupil(nn.Module):
    """The network, with layers that guess the teacher's features. Those are dropped afterwards."""

    def __init__(self, network: Network, channels: int) -> None:
        super().__init__()
        self.network = network
        _, middle, coarse = network.backbone.channels
        self.middle, self.coarse = conv_block(middle, 256), conv_block(coarse, 256, 1)
        self.guess = nn.Sequential(conv_block(256, 256), nn.Conv2d(256, channels, 1))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine, middle, coarse = self.network.backbone(pictures)
        context = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.network.head(fine, middle, coarse), self.guess(self.middle(middle) + context)


def lessons(teacher: Teacher, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Each batch with the teacher's answers. Its last pictures are blended in pairs: that makes
    scenes which nobody has labelled, and which only the teacher can explain."""
    teacher.to(DEVICE, torch.bfloat16 if ON_GPU else torch.float32).eval()
    for pixels, labels, cracks_labelled in batches:
        plain = len(pixels) - int(BLENDED_SHARE * len(pixels))
        pixels = pixels.to(DEVICE, non_blocking=True)
        blended = pixels[plain:].float()
        shares = torch.rand(len(blended), 1, 1, 1, device=DEVICE) / 2
        pixels[plain:] = blended.lerp(blended.roll(1, 0), shares).round()
        with torch.no_grad():
            outputs, features = teacher.outputs_and_features(as_input(pixels))
            # Each channel at the same scale, so that a few loud ones do not drown the rest.
            features = functional.batch_norm(features.float(), None, None, training=True)
        yield pixels, labels[:plain], cracks_labelled[:plain], outputs, features


def lesson_loss(
    answers: tuple[Tensor, Tensor],
    labels: Tensor,
    cracks_labelled: Tensor,
    teachers_outputs: Tensor,
    teachers_features: Tensor,
) -> Tensor:
    outputs, features = answers
    return (
        imitation_loss(outputs, teachers_outputs)
        + LABEL_WEIGHT * detection_loss(outputs[: len(labels)], labels, cracks_labelled)
        + FEATURE_WEIGHT * functional.mse_loss(features.float(), teachers_features)
    )
