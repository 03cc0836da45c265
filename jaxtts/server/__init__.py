"""`jaxtts serve`: OpenAI's speech API, a page and Wyoming. `running.py` shows every step."""
