from wideberth.drawing.plan import Plan

__all__ = ["Plan"]
