"""One message of Sensor Logger's live HTTP push. It loads no numpy."""

from typing import Any

from pydantic import BaseModel, Field

from roadwatch.formats.recordings.columns import SENSOR_LOGGER_SENSORS
from roadwatch.reports import Identifier

MAX_READINGS = 100_000

# The values that are used of each sensor; a location's are in the order of `Track`'s.
FIELDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(SENSOR_LOGGER_SENSORS, ("x", "y", "z")),
    "location": ("latitude", "longitude", "speed", "bearing", "horizontalAccuracy"),
}


class Reading(BaseModel):
    name: str
    time: int = Field(description="Unix nanoseconds")
    values: Any = None

    def used(self) -> dict[str, Any] | None:
        """Without the sensors and values that say nothing of the road."""
        fields = FIELDS.get(self.name.lower())
        if fields is None or not isinstance(self.values, dict):
            return None
        values = {
            key: value for key in fields if type(value := self.values.get(key)) in (int, float)
        }
        return {"name": self.name.lower(), "time": self.time, "values": values}


class Push(BaseModel):
    message: int = Field(alias="messageId", ge=0, lt=2**53)
    session: Identifier = Field(alias="sessionId")
    payload: list[Reading] = Field(max_length=MAX_READINGS)
