"""One loss for sets that label different things."""

import torch
from torch import Tensor
from torch.nn import functional

from training.pavement.sets import DAMAGE, SOUND_OR_PATCH, SURFACE, UNKNOWN, WAY

# For each damage label, how well each class fits it. Unmarked road is far more often sound than
# patched, and without that lean the network would be free to call all of it a patch.
FITS = torch.cat([torch.eye(SOUND_OR_PATCH), torch.tensor([[1, 0, 0.5, 0]])])
DAMAGE_WEIGHTS = torch.tensor([1.0, 2.0, 3.0, 4.0, 1.0])  # damage is rare


def loss_of(outputs: tuple[Tensor, Tensor, Tensor], labels: Tensor) -> Tensor:
    """Each output is judged only on the pixels where its label is known."""
    way, surface, damage = (logits.float().permute(0, 2, 3, 1) for logits in outputs)
    labels, fits = labels.long(), FITS.to(labels.device)
    known = labels != UNKNOWN
    on_way, material, state = (labels[..., c][known[..., c]] for c in (WAY, SURFACE, DAMAGE))
    way_loss = functional.binary_cross_entropy_with_logits(
        way[known[..., WAY]][:, 0], on_way.float(), reduction="sum"
    )
    surface_loss = functional.cross_entropy(
        surface[known[..., SURFACE]], material, reduction="sum", label_smoothing=0.05
    )
    chances = damage[known[..., DAMAGE]].softmax(1)
    fit, weights = fits[state], DAMAGE_WEIGHTS.to(labels.device)[state]
    damage_loss = -((chances * fit).sum(1) + 1e-6).log() @ weights
    # Dice keeps a small pothole from drowning among the sound pixels.
    drawn = (fit == 1)[:, 1:]
    found = chances[:, 1:] * (drawn | (fit == 0)[:, 1:])
    dice = 1 - (2 * (found * drawn).sum(0) + 1) / (found.sum(0) + drawn.sum(0) + 1)
    return (
        3 * way_loss / max(len(on_way), 1)
        + surface_loss / max(len(material), 1)
        + damage_loss / max(len(state), 1)
        + 0.5 * dice.mean()
    )
