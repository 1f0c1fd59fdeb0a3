"""Holds nothing but `sitecustomize`, since `prefixwatch run` puts this folder on the path."""
