import streamlit as st


def show(_: object) -> None:
    st.title("people")
