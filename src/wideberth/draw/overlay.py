from wideberth.drawing.overlay import Overlay

__all__ = ["Overlay"]
