"""Files that hold vectors in a form that is not read, and how to convert each. None of them is ever unpickled."""

import re

import numpy as np

_AS_TABLE = "save a table of each word and its numbers as CSV or Parquet"
_FROM_PYTHON = "pandas.DataFrame(matrix, index=words).to_csv('vectors.csv')"
_FROM_TORCH = f"is a PyTorch file, which is a pickle and never opened. Load it with torch, and run {_FROM_PYTHON}."

_BY_START = {
    rb"\x93NUMPY": f"is a NumPy .npy array, which holds no words. With its words, run {_FROM_PYTHON}.",
    rb"\x80\x02\x8a\x0al\xfc\x9cF": _FROM_TORCH,
    rb"\x80[\x02-\x05]|\(dp\d+\n|c(copy_reg|gensim[\w.]*)\n": (
        "is a pickle, such as gensim's .kv or .model, and is never opened since it can run code. If you trust it, "
        f"load it in gensim and use save_word2vec_format (a model's is on its .wv), or run {_FROM_PYTHON}."
    ),
    rb"(RD[XA]\d\n)?(X\n\0\0\0|A\n[23]\n)": "is R's .rds or .RData. In R, run write.csv(matrix, 'vectors.csv').",
    rb"\x89HDF\r\n": f"is an HDF5 file. Open it with h5py, and run {_FROM_PYTHON}.",
    rb"MATLAB \d\.\d MAT": f"is a MATLAB file. In MATLAB, {_AS_TABLE}.",
    rb"SQLite format 3\0": f"is an SQLite database, such as a .magnitude file. From it, {_AS_TABLE}.",
    rb"FiFu\0": "is a finalfusion file. Convert it to word2vec's format with finalfusion's own tools.",
    rb"ARROW1\0": "is an Arrow or Feather file. Save it as Parquet.",
    rb"PAR1\x15": "is a Parquet file inside an archive. Unpack it.",
    rb".{4}\0{4}\{": f"is a safetensors file, which holds no words. Name its model2vec folder, or run {_FROM_PYTHON}.",
    rb".{257}ustar[\0 ]": "is a tar archive. Unpack it, and name the vector file.",
    rb'\s*(\{\s*"|\[\s*[\[{])': f"is JSON. Load it, and {_AS_TABLE}.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the vectors. Run `git lfs pull`.",
    rb"(?i)\s*<(!doctype html|html[>\s]\D)": "is a web page, not the vectors. Download them again.",
}
_BY_MEMBER = {
    "data.pkl": _FROM_TORCH,
    ".npy": f"is a NumPy .npz archive. Load its words and matrix, and run {_FROM_PYTHON}.",
    "workbook.xml": "is an Excel workbook. Save the sheet as CSV.",
}


def known_by_start(head: bytes) -> str | None:
    """What the file is and how to convert it, worded to follow its name."""
    return next((advice for start, advice in _BY_START.items() if re.match(start, head[:512], re.DOTALL)), None)


def known_by_members(names: list[str]) -> str | None:
    """The same for a zip archive."""
    return next((advice for end, advice in _BY_MEMBER.items() if any(name.endswith(end) for name in names)), None)


def known_as_bare_floats(head: bytes) -> str | None:
    """These have no signature, so ask only once every format has failed."""
    for kind, example in (("<f8", "GloVe's -binary output. Use its .txt (-binary 2)"), ("<f4", "tofile's. Load it")):
        sizes = np.abs(np.frombuffer(head[:128].ljust(128, b"\xff"), kind))
        if ((sizes == 0) | ((sizes > 1e-9) & (sizes < 1e3))).all() and not head[:128].isascii():
            return f"is bare {np.dtype(kind).name} numbers without words, such as {example}, or {_AS_TABLE}."
    return None
