"""The Streamlit app, the labelling card and the routes beside them."""
