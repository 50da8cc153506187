"""The table of `fractcli measure`."""

from ..measures.measurement import Measurement
from .sheet import Sheet

_MEASURES = {
    "box": "box dimension",
    "differential": "differential box dimension",
    "variogram": "variogram dimension",
    "minkowski": "Minkowski dimension",
    "lacunarity": "lacunarity",
}


def measurement_sheet(name: str, measurement: Measurement) -> Sheet:
    rows, notes = [], [f"Foreground: {measurement.foreground} ({measurement.n_pixels} pixels)."]
    for key, curve in measurement.curves.items():
        title = _MEASURES["differential" if (key, measurement.kind) == ("box", "surface") else key]
        value = (
            f"{curve.values[0]:.3f} to {curve.values[-1]:.3f}"
            if key == "lacunarity"
            else f"{curve.dimension:.3f}"
        )
        rows.append(
            [title, value, f"{curve.r_squared:.4f}", f"{curve.scales[0]:.3g} to {curve.scales[-1]:.3g}"]
        )
    spectrum = measurement.spectrum
    scales = f"{spectrum.scales[0]:g} to {spectrum.scales[-1]:g}"
    orders = [
        [f"spectrum at q = {q:g}", f"f {f:.3f}, alpha {alpha:.3f}", f"{fit:.4f}", scales]
        for q, f, alpha, fit in zip(spectrum.q, spectrum.f, spectrum.alpha, spectrum.r_squared, strict=True)
    ]
    if len(grids := measurement.box_by_offset):
        notes.append(
            f"The box dimension is {grids.min():.3f} to {grids.max():.3f} on the {len(grids)} single grids."
        )
    return Sheet(
        name, f"{name}: a {measurement.kind}", ["Measure", "Value", "R²", "Scales"], [rows, orders], [], notes
    )
