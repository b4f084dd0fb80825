"""forms.py DITHER PHOTOS

Writes a folder of real photos in each form that Dither reads, with the tool that people use for it.
Each must give the same labels as the folder, and crops within one grey level of Pillow's.
Needs numpy, pillow, safetensors, datasets and webdataset.
"""

import csv
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import datasets
import numpy
import webdataset
from PIL import Image, ImageOps
from safetensors.numpy import load_file

CLASSES = ["n01440764", "n01443537", "n02102040", "n03000684"]
SIZES = (256, 64)
Sample = tuple[str, int, Path]  # a key, its label and its photo


def crop(photo: Path, size: int) -> numpy.ndarray:
    image = ImageOps.exif_transpose(Image.open(photo))
    if image.mode == "I;16":  # which Pillow would clip
        image = Image.fromarray((numpy.asarray(image) >> 8).astype(numpy.uint8))
    image = image.convert("RGB")
    while min(image.size) >= 2 * size:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
    scale = size / min(image.size)
    image = image.resize([round(side * scale) for side in image.size], Image.Resampling.BICUBIC)
    left, top = (image.width - size) // 2, (image.height - size) // 2
    return numpy.asarray(image)[top : top + size, left : left + size].transpose(2, 0, 1)


def copy(photo: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(photo.read_bytes())


def write_folders(samples: list[Sample]) -> None:
    with open("list.txt", "w") as lines, open("solution.csv", "w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["ImageId", "PredictionString"])
        for key, label, photo in reversed(samples):
            copy(photo, Path("folders/train", CLASSES[label], f"{key}.JPEG"))
            copy(photo, Path("named", f"{CLASSES[label]}_{key}.JPEG"))
            copy(photo, Path("flat", f"{key}.JPEG"))
            print(f"{key}.JPEG {label}", file=lines)
            rows.writerow([key, f"{CLASSES[label]} 85 1 499 272 "])


def write_archives() -> None:
    with tarfile.open("folders.tar.gz", "w:gz") as archive:
        archive.add("folders")
    with zipfile.ZipFile("folders.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        for file in Path("folders").rglob("*"):
            zipped.write(file)
    os.mkdir("tars")
    with tarfile.open("ILSVRC2012_img_train.tar", "w") as outer:
        for name in reversed(CLASSES):
            with tarfile.open(f"tars/{name}.tar", "w") as inner:
                for file in Path("folders/train", name).iterdir():
                    inner.add(file, file.name)
            outer.add(f"tars/{name}.tar", f"{name}.tar")


def write_shards(samples: list[Sample]) -> None:
    os.mkdir("webdataset")
    with webdataset.ShardWriter("webdataset/train-%04d.tar", maxcount=9, verbose=0) as shards:
        for key, label, photo in samples:
            shards.write({"__key__": key, "jpg": photo.read_bytes(), "cls": label})
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=CLASSES))
    rows = datasets.Dataset.from_generator(
        lambda: (
            {"image": {"bytes": photo.read_bytes(), "path": key}, "label": label}
            for key, label, photo in samples
        ),
        features,
        cache_dir="datasets",
    )
    os.makedirs("hub/data")
    for i in range(3):
        rows.shard(3, i, contiguous=True).to_parquet(f"hub/data/train-{i:05}-of-00003.parquet")


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, stdout=subprocess.DEVNULL)


def worst_error(dither: Path, source: list[str], size: int, samples: list[Sample]) -> int:
    run(dither, "inspect", *source, "--image-size", size, "--export", "export.safetensors")
    found = load_file("export.safetensors")
    assert found["labels"].tolist() == [label for _, label, _ in samples], source
    expected = numpy.stack([crop(photo, size) for _, _, photo in samples])
    return int(numpy.abs(found["images"].astype(int) - expected).max())


def main(dither: Path, photos: list[Path]) -> int:
    samples = [(f"{i:05}", i * len(CLASSES) // len(photos), p) for i, p in enumerate(photos)]
    write_folders(samples)
    write_archives()
    write_shards(samples)
    sources = ["folders", "named", "flat --labels list.txt", "flat --labels solution.csv"]
    sources += ["folders.tar.gz", "folders.zip", "ILSVRC2012_img_train.tar", "tars"]
    sources += ["webdataset", "hub"]
    worst = 0
    for source in sources:
        errors = []
        for size in SIZES:
            errors.append(worst_error(dither, source.split(), size, samples))
            for cropping in ([], ["--image-size", size]):
                run(dither, "prepare", *source.split(), "--out", "pack.safetensors", *cropping)
                assert load_file("pack.safetensors")["train.labels"].size == len(samples)
                errors.append(worst_error(dither, ["pack.safetensors"], size, samples))
        print(f"{source:<28} {len(samples)} images, off by at most {max(errors)}")
        worst = max(worst, *errors)
    return 0 if worst <= 1 else 1


if __name__ == "__main__":
    program, folder = (Path(word).resolve() for word in sys.argv[1:])
    suffixes = {".jpg", ".jpeg", ".png", ".webp"}
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in suffixes)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["DITHER_CACHE"] = "cache"
        sys.exit(main(program, files))
