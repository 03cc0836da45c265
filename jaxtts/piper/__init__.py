"""Exports a voice for Piper and sherpa-onnx. `graph.py` shows every step."""
