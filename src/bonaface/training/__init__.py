"""Fitting models. The only package that may import PyTorch."""
