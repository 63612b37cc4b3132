"""From a float ONNX graph to an int8 one."""
