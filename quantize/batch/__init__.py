"""Runs over files: planning the outputs, and producing each."""
