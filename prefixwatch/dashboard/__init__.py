"""The Streamlit dashboard. It reads the HTTP API and nothing else."""
