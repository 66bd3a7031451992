"""From a phone's accelerometer to potholes, bumps and roughness. Arrays in, values out."""
