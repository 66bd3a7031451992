"""Which of a file's columns holds each field of a report."""

from collections.abc import Mapping, Sequence

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import column_key

# The likeliest first. Names are compared without case, spaces or punctuation. A bare "speed" or
# "depth" is left out, since it does not say its unit.
NAMES = {
    "lat": "lat latitude latitude_deg lat_deg gps_lat gps_latitude point_y y",
    "lon": "lon lng long longitude longitude_deg lon_deg gps_lon gps_longitude point_x x",
    "point": "wkt geometry geom the_geom",
    "type": "type damage_type damage defect defect_type class label descriptor service_name "
    "sr_type request_type service_request_type category kind",
    "confidence": "confidence conf score",
    "id": "id report_id uuid",
    "time": "time timestamp datetime date_time time_utc created created_at created_date "
    "date_created creation_date sr_create_date requested_datetime requested_date opened open_date "
    "open_dt reported reported_at reported_date date_reported",
    "date": "date",
    "device": "device device_id device_name vehicle vehicle_id",
    "trip": "trip trip_id",
    "source": "source sensor",
    "accuracy_m": "accuracy_m accuracy horizontal_accuracy gps_accuracy",
    "heading_deg": "heading_deg heading bearing",
    "speed_mps": "speed_mps speed_m_s",
    "speed_kmh": "speed_kmh speed_km_h speed_kph",
    "peak_accel_mps2": "peak_accel_mps2",
    "ahead_m": "ahead_m",
    "severity": "severity",
    "depth_cm": "depth_cm",
    "case": "case case_number case_no case_id case_enquiry_id service_request_id "
    "service_request_number sr_number request_id ticket ticket_id ticket_number unique_key",
    "status": "status case_status sr_status state",
    "closed": "closed closed_at closed_date date_closed close_date closed_dt closed_datetime "
    "completed completed_date completion_date resolved_at resolved_date repaired_date",
    "updated": "updated updated_at updated_date updated_datetime last_modified_date",
}

# Columns that only roadwatch's own exports have together.
_EXPORTS = {
    "sites": {"probability", "type1", "passes"},
    "reports": {"reportkey", "device"},
    "road segments": {"lengthm", "passes", "lastseen"},
}


def find_columns(headers: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The index of each field that the headers hold. `chosen` overrules the usual names."""
    keys = [squeezed(header) for header in headers]
    for layer, telltale in _EXPORTS.items():
        if telltale.issubset(keys):
            raise BadInput(
                f"this is roadwatch's own export of {layer}, and importing it would count its "
                "evidence twice: to move a town, use `roadwatch backup` and `roadwatch restore`"
            )
    found = {}
    for field, usual in NAMES.items():
        names = [squeezed(chosen[field])] if field in chosen else usual.replace("_", "").split()
        if name := next((name for name in names if name and name in keys), None):
            found[field] = keys.index(name)
    return found


def has_position(columns: Mapping[str, int]) -> bool:
    return "point" in columns or ("lat" in columns and "lon" in columns)


def squeezed(header: str) -> str:
    return column_key(header).replace("_", "")
