"""Reads a corpus of recordings and transcripts into a list of clips.

Start at `layouts.py`. Its `read_corpora` shows every step, and its `LAYOUTS` lists the folder
layouts in the order in which they are tried. To read a new layout, add one function to that list.

- Lists of transcripts: `lists.py` finds them and pairs their rows with recordings.
  `list_formats.py` parses one, with `tables.py` for separators and `columns.py` for the columns.
- Other sources: `sidecars.py` (`a.txt` for `a.wav`), `textgrid.py`, and `tfds.py` (public corpora).
- Cleaning a transcript: `transcripts.py`, with `markup.py` and `subtitles.py`.
- Deciding who speaks: `speakers.py`, with `speaker_names.py` and `speaker_similarity.py`.
"""
