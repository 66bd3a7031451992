"""The first step of each exported picture model."""

from torch import Tensor

DIM_LEVEL = 80  # of 255: few training pictures have a darker mean
MOST_GAIN = 4


def brightened(pictures: Tensor) -> Tensor:
    """Lifts a picture taken at dusk or under trees to the light that the network was trained in."""
    return (pictures * (DIM_LEVEL / (pictures.mean() + 1)).clamp(1, MOST_GAIN)).clamp(max=255)
