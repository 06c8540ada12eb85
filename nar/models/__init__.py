"""The networks, in PyTorch. They know nothing of files, Gradio or ONNX."""
