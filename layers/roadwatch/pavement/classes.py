"""What the network tells apart, in the order of its outputs."""

from typing import Literal, get_args

Surface = Literal["asphalt", "paver", "concrete", "unpaved"]
Damage = Literal["sound", "crack", "patch", "pothole"]
Grade = Literal["good", "moderate", "bad"]
SURFACES: tuple[Surface, ...] = get_args(Surface)
DAMAGES: tuple[Damage, ...] = get_args(Damage)
GRADES: tuple[Grade, ...] = get_args(Grade)

ASPHALT, PAVER, CONCRETE, UNPAVED = range(len(SURFACES))
SOUND, CRACK, PATCH, POTHOLE = range(len(DAMAGES))
