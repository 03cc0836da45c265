"""`jaxtts record`: a recording studio in the browser. `running.py` starts it."""
