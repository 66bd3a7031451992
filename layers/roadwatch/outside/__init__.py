"""Talks to geocoders and 311 systems. It has no database: on AWS it runs outside the VPC."""
