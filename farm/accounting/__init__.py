"""Seconds and joules, turned into kWh, CO2 and money."""
