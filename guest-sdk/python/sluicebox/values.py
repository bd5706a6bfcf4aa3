"""Parameter types that Python lacks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Duration:
    """Unlike a `timedelta`, it can hold months."""

    months: int = 0
    days: int = 0
    seconds: int = 0
    nanos: int = 0


@dataclass(frozen=True)
class Point:
    """SRID 7203 and 9157 are Cartesian. 4326 and 4979 are WGS-84, with `x` the longitude."""

    srid: int
    x: float
    y: float
    z: float | None = None
