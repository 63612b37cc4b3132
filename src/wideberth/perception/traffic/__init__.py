"""Vehicles: found where something moves, carried by optical flow, and checked by the detector now and then."""
