# Eight views of each person, out to full profile, with depth, normals and the mesh.
count: 800
seed: 4
size: 512
labels: [depth, normals, uv, mesh]
variations: {count: 8, vary: [camera]}
camera: {yaw: [-90, 90], pitch: [-25, 25]}
