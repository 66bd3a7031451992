"""Road damage in pictures. Pure: arrays in, values out."""
