"""Options that several commands take."""

from typing import Annotated

import typer

Target = Annotated[str, typer.Argument(metavar="SITE.yaml|SOURCE", help="A site file, or one camera's video.")]
Model = Annotated[str | None, typer.Option(metavar="FILE", help="A model file, or the name of a bundled model.")]
Threads = Annotated[int, typer.Option(min=1, max=256, help="Threads for each camera. One spends the least CPU.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes that share the cameras.", show_default="up to one for each core")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Place the cameras on the Ray cluster with this head node.")
]
Engine = Annotated[str | None, typer.Option(help="openvino or onnxruntime.", show_default="whichever suits the model")]
