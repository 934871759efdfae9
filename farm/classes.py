"""The class ids in a sample's masks. Left and right are the subject's."""

from enum import IntEnum


class FaceClass(IntEnum):
    BACKGROUND = 0
    SKIN = 1
    NOSE = 2
    RIGHT_EYE = 3
    LEFT_EYE = 4
    RIGHT_BROW = 5
    LEFT_BROW = 6
    RIGHT_EAR = 7
    LEFT_EAR = 8
    MOUTH_INTERIOR = 9
    TOP_LIP = 10
    BOTTOM_LIP = 11
    NECK = 12
    HAIR = 13
    BEARD = 14
    CLOTHING = 15
    GLASSES = 16
    HEADWEAR = 17
    FACEWEAR = 18
    IGNORE = 255


class EyeClass(IntEnum):
    OTHER = 0
    SCLERA = 1
    IRIS = 2
    PUPIL = 3
