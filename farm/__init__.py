"""What Facefarm knows: specs, faces, labels, the ledger and datasets. No bpy, Ray or FastAPI."""
