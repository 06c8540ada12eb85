"""Running the models: ONNX Runtime on a CPU, PyTorch elsewhere."""
