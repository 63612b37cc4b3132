"""Picture files, one and many."""

import itertools
import json
import struct
import threading
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from wideberth.core.errors import InputError
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import check_picture, read_picture
from wideberth.video.writer import VideoWriter


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr("wideberth.core.parallel.usable_cores", lambda: 3)


def test_work_runs_side_by_side_in_order_and_not_far_ahead(three_cores):
    together, numbers = threading.Barrier(3, timeout=30), itertools.count()

    def double(number):
        if number < 3:
            together.wait()
        return 2 * number

    assert list(itertools.islice(map_in_order(double, numbers), 10)) == list(range(0, 20, 2))
    assert next(numbers) < 30


def test_detect_keeps_the_order_of_a_folder_and_passes_over_hidden_ones(cli, three_cores):
    names = [f"{number}.png" for number in (1, 2, 3, 10, 11)]
    Path("set/.thumbnails").mkdir(parents=True)
    for name in (*names, ".thumbnails/1.png"):
        cv2.imwrite(f"set/{name}", np.zeros((64 if name == "1.png" else 8, 64, 3), np.uint8))
    Path("set/4.png").write_text("broken")
    outcome = cli("detect", "set", "--min-score", 0, "--json", "boxes.json")
    assert [line.partition(":")[0] for line in outcome.out.splitlines()] == names
    assert list(dict.fromkeys(row["file_name"] for row in json.loads(Path("boxes.json").read_text()))) == names
    assert outcome.code == 2 and "4.png: not a picture" in outcome.err


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    data = bytearray(cv2.imencode(".bmp", np.zeros((4, 4, 3), np.uint8))[1])
    struct.pack_into("<ii", data, 18, 2**21, 1)
    (tmp_path / "huge.bmp").write_bytes(data)
    with pytest.raises(InputError, match="larger than the limit"):
        read_picture(tmp_path / "huge.bmp")


def test_a_tiny_picture_passes_the_check_and_a_cut_one_does_not(tmp_path):
    data = cv2.imencode(".png", np.zeros((3, 3, 3), np.uint8))[1].tobytes()
    (path := tmp_path / "a.png").write_bytes(data)
    check_picture(path)
    path.write_bytes(data[:45])
    with pytest.raises(InputError, match="not a picture"):
        check_picture(path)


def test_written_video_states_the_colour_matrix_that_it_uses(tmp_path):
    writer, green = VideoWriter(tmp_path / "a.mp4"), (46, 204, 113)
    writer.write(np.full((720, 1280, 3), green, np.uint8), 0.0)
    writer.close()
    with av.open(tmp_path / "a.mp4") as container:
        [picture] = container.decode(video=0)
    unspecified = 2
    assert picture.colorspace != unspecified
    assert picture.to_ndarray(format="rgb24")[360, 640] == pytest.approx(green, abs=4)
