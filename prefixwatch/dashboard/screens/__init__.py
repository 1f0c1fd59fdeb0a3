"""One module for each page. Streamlit would give a folder named `pages` a meaning of its own."""
