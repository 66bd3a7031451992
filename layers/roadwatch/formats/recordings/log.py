"""What a file holds, before it is made one recording."""

from dataclasses import dataclass, field
from typing import Literal

from roadwatch.errors import BadInput
from roadwatch.motion.recording import Samples
from roadwatch.motion.track import Floats, Track

# "local" counts seconds as if the wall clock showed UTC; "day" counts them from midnight.
Clock = Literal["unix", "local", "day", "elapsed"]


@dataclass
class Log:
    name: str
    clock: Clock = "unix"
    # By role: accel (with gravity), linear (without), gravity, gyro.
    sensors: dict[str, Samples] = field(default_factory=dict)
    track: Track | None = None
    gpx: Track | None = None  # another device's, in Unix time
    # phyphox's meta/time.csv: whether it is a start, the experiment's time and the Unix time.
    stopwatch: Floats | None = None
    sign_known: bool = True  # false where the app may or may not follow Android's convention
    unread: str = ""  # why the first file that was passed over is no log
    notes: list[str] = field(default_factory=list)

    def add(self, other: Log) -> None:
        """Take in another file of the same export."""
        if twice := self.sensors.keys() & other.sensors.keys():
            raise BadInput(f"two files hold {min(twice)} data: give one recording at a time")
        if other.sensors or other.track:
            if (self.sensors or self.track) and self.clock != other.clock:
                raise BadInput("its files spell their times in different ways")
            self.clock, self.name = other.clock, other.name
        self.sensors |= other.sensors
        self.track, self.gpx = self.track or other.track, self.gpx or other.gpx
        self.stopwatch = other.stopwatch if self.stopwatch is None else self.stopwatch
        self.sign_known &= other.sign_known
        self.unread = self.unread or other.unread
        self.notes += other.notes
