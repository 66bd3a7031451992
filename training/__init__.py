"""Makes the models in onnx_models/. Never deployed."""
