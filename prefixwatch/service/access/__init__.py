"""Decides who may do what: tokens, sessions, and the guard in front of every route."""
