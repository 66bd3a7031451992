"""A simulated town and fleet, for `roadwatch demo`. Its rates are made up."""
