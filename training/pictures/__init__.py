"""What every picture model shares: a backbone, lighting changes, the loop and the export."""
