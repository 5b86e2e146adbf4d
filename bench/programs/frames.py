"""Sends video frames of three sizes through an OpenCV pipeline, and prints the seconds."""

import time
from typing import Any

import cv2
import numpy

SIZES = [(1920, 1080), (1280, 720), (3840, 2160)]
TURNS = 12


def count_edges(frame: Any) -> int:
    smooth = cv2.GaussianBlur(frame, (5, 5), 0)
    sharp = cv2.addWeighted(frame, 1.5, smooth, -0.5, 0)
    grey = cv2.cvtColor(sharp, cv2.COLOR_BGR2GRAY).astype(numpy.float32)
    gradient = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    _, edges = cv2.threshold(cv2.pyrDown(gradient), 20, 1, cv2.THRESH_BINARY)
    return int(cv2.countNonZero(cv2.dilate(edges, numpy.ones((3, 3), numpy.uint8))))


def main() -> None:
    scene = numpy.random.default_rng(1).integers(0, 256, (270, 480, 3), numpy.uint8)
    started = time.perf_counter()
    edges = sum(count_edges(cv2.resize(scene, size)) for size in SIZES * TURNS)
    print(f"{time.perf_counter() - started:.6f}")
    assert edges > 0


main()
