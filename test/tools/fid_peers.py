"""fid_peers.py WEIGHTS FOLDER: what torchmetrics and torch-fidelity make of FOLDER's images.

It saves the weights in PyTorch's old format, and has fetch_inception.py fetch them from a server
of its own. The figures go to FOLDER/peers.json.
"""

import functools
import hashlib
import http.server
import importlib
import json
import sys
import threading
from pathlib import Path

import numpy
import torch
from PIL import Image
from safetensors.torch import load_file
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
from torch_fidelity.metric_fid import fid_features_to_statistics, fid_statistics_to_metric
from torchmetrics.image.fid import FrechetInceptionDistance

sys.path.append("tools")
fetch_inception = importlib.import_module("fetch_inception")

folder = Path(sys.argv[2])
weights = folder / "weights.pth"
state = load_file(sys.argv[1]) | {
    "fc.weight": torch.zeros(1008, 2048),
    "fc.bias": torch.zeros(1008),
}
torch.save(state, weights, _use_new_zipfile_serialization=False)


def refusal(source, sha256):
    try:
        fetch_inception.convert(str(source), folder / "refused.safetensors", sha256)
    except Exception as error:
        return str(error)
    return ""


digest = hashlib.sha256(weights.read_bytes()).hexdigest()
assert digest in refusal(weights, fetch_inception.SHA256)
assert "weights_only" in refusal(weights, digest)
assert not (folder / "refused.safetensors").exists()

fetch_inception.SHA256 = digest
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/weights.pth"
    sys.argv = ["", str(folder / "converted.safetensors"), "--source", url]
    fetch_inception.main()
    server.shutdown()


def images(name):
    for path in sorted((folder / name).iterdir()):
        yield torch.from_numpy(numpy.array(Image.open(path))).permute(2, 0, 1)[None]


metric = FrechetInceptionDistance(feature_extractor_weights_path=str(weights))
fidelity = FeatureExtractorInceptionV3("", ["2048"], feature_extractor_weights_path=str(weights))
extractors = {"blog": metric.inception, "adm": lambda image: fidelity(image)[0]}


def features(protocol, name):
    return torch.cat([extractors[protocol](image) for image in images(name)])


for side in "ab":
    metric.update(torch.cat(list(images(side))), real=side == "b")
statistics = [fid_features_to_statistics(features("adm", side).double()) for side in "ab"]
adm = fid_statistics_to_metric(*statistics, verbose=False)["frechet_inception_distance"]
probes = {protocol: features(protocol, "probes").double() for protocol in extractors}
signs = torch.tensor([1.0, -1.0]).double().repeat(64)
figures = {
    "fid": {"blog": metric.compute().item(), "adm": adm},
    "features": {name: values.flatten().tolist() for name, values in probes.items()},
    "folded": {
        name: [round(value, 6) for value in (values.view(-1, 128) @ signs).tolist()]
        for name, values in probes.items()
    },
}
(folder / "peers.json").write_text(json.dumps(figures))
