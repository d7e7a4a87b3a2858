"""`wvcore.train` as a user would run it: our_run.py CORPUS SETTINGS_JSON [warm]. Prints the seconds of training."""

import json
import sys
import time

import wvcore

if __name__ == "__main__":
    settings = json.loads(sys.argv[2])
    if "warm" in sys.argv[3:]:
        wvcore.train(["load the kernels first"] * 9, **settings | {"sample": 0})
    started = time.perf_counter()
    with open(sys.argv[1], encoding="utf-8") as lines:
        vectors = wvcore.train(lines, **settings)
    print(time.perf_counter() - started - sum(vectors.model.manifest["timings"].values()))
    vectors.save("model")
