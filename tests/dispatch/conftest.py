from tests.farm_rig import make_rig, rig

__all__ = ["make_rig", "rig"]
