//! Every glTF under `SHADECRAFT_MODELS`, through every effect.

use std::path::Path;

use bevy::{mesh::PrimitiveTopology, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::{geometry::*, stage::*};

fn gltf_files() -> Vec<std::path::PathBuf> {
    sample_files(|path| {
        path.extension()
            .is_some_and(|extension| extension == "glb" || extension == "gltf")
    })
}

/// A loaded scene, in front of the camera.
struct Model {
    root: Entity,
    /// The entities that have triangles, with their meshes.
    parts: Vec<(Entity, Mesh)>,
    radius: f32,
}

impl Model {
    /// `None` for a file with line loops or triangle fans, which Bevy cannot load.
    fn spawn(stage: &mut Stage, path: &Path) -> Option<Self> {
        let gltf = match stage.try_load::<Gltf>(path) {
            Err(error) if error.contains("unsupported primitive mode") => return None,
            other => other.unwrap(),
        };
        let scene = stage
            .world()
            .resource::<Assets<Gltf>>()
            .get(&gltf)
            .unwrap()
            .scenes[0]
            .clone();
        let root = stage.spawn(WorldAssetRoot(scene));
        stage.frames(2);
        let world = stage.world_mut();
        let mut query = world.query::<(Entity, &Mesh3d)>();
        let meshes = query.iter(world).map(|(entity, mesh)| {
            (
                entity,
                world.resource::<Assets<Mesh>>().get(mesh).unwrap().clone(),
            )
        });
        let parts = meshes
            .filter(|(_, mesh)| mesh.primitive_topology() == PrimitiveTopology::TriangleList)
            .collect();
        let (center, radius) = headless::bounding_sphere(world, root).unwrap();
        stage.look(center + vec3(1.3, 1.0, 2.0) * radius, center);
        stage.on_camera(Projection::from(PerspectiveProjection {
            near: 0.01 * radius,
            ..default()
        }));
        Some(Self {
            root,
            parts,
            radius,
        })
    }

    fn baked(&self, stage: &mut Stage) -> Vec<Mesh> {
        let entities: Vec<_> = self.parts.iter().map(|(entity, _)| *entity).collect();
        stage
            .try_bake(&entities)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    }
}

/// Ink that shows on a dark model too.
fn white_ink() -> InkLines {
    let silhouettes = InkLine {
        width: 2.0,
        color: Color::WHITE,
    };
    InkLines {
        silhouettes,
        ..default()
    }
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn every_effect_changes_every_sample_model_and_leaves_no_trace() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(200, 200), renderer);
        stage.insert_resource(GlobalAmbientLight {
            brightness: 300.0,
            ..default()
        });
        stage.insert_resource(ClearColor(Color::srgb(0.3, 0.3, 0.4)));
        stage.on_camera(bevy::camera::Hdr);
        stage.sun(vec3(-0.3, -1.0, -0.6), true);
        for path in gltf_files() {
            let Some(model) = Model::spawn(&mut stage, &path) else {
                continue;
            };
            let plain = stage.shot();
            let (root, camera) = (model.root, stage.camera);
            let fog = FogLighting {
                falloff: FogShape::Exponential {
                    visibility: 60.0 * model.radius,
                },
                ceiling: 5.0 * model.radius,
                ..default()
            };
            let raised = Displacement::new(stage.add(float_map(4, |_| 1.0)), 0.05 * model.radius);
            let has_uvs =
                (model.parts.iter()).all(|(_, mesh)| mesh.contains_attribute(Mesh::ATTRIBUTE_UV_0));
            let grid = SurfaceLines {
                pattern: LinePattern::Grid {
                    spacing: 0.1 * model.radius,
                },
                color: LinearRgba::GREEN.into(),
                ..default()
            };
            // Each joins those before it. Rounding and facets alone would leave a box as it is, so they come
            // with a change that shows on any model.
            let effects: [(&str, &dyn Fn(&mut Stage)); 6] = [
                ("ink", &|stage| stage.insert(camera, white_ink())),
                ("surface components", &|stage| {
                    stage.insert(root, (FlatShaded, grid))
                }),
                ("tessellation", &|stage| {
                    stage.insert(root, (Tessellated::level(3.0), raised.clone()))
                }),
                ("false colour", &|stage| {
                    stage.insert(camera, DerivativeView::Normals)
                }),
                ("fog", &|stage| {
                    stage.remove::<DerivativeView>(camera);
                    stage.insert(camera, fog);
                }),
                ("outline", &|stage| {
                    stage.insert(root, Outlined::new(LinearRgba::RED * 8.0, 2.0))
                }),
            ];
            let mut before = plain.clone();
            for (name, add) in effects {
                add(&mut stage);
                let picture = stage.shot();
                let needs_uvs = name == "tessellation" && !has_uvs;
                assert!(
                    needs_uvs || differing(&picture, &before, 0.02) > 20,
                    "{path:?} has no {name}"
                );
                // The fog is compared with the picture before the false colours.
                if name != "false colour" {
                    before = picture;
                }
            }
            assert!(
                count(&before, |color| color.x > 4.0) > 100,
                "{path:?} has no outline"
            );
            stage.remove::<(
                FlatShaded,
                SurfaceLines,
                Tessellated,
                Displacement,
                Outlined,
            )>(root);
            stage.remove::<(FogLighting, InkLines)>(camera);
            // Coincident triangles may be drawn in another order.
            assert!(differing(&stage.shot(), &plain, 0.0) < 5, "{path:?}");
            stage.world_mut().despawn(model.root);
        }
    }
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn tessellation_opens_no_edge_and_makes_no_nan_in_any_sample_model() {
    let mut stage = Stage::new(uvec2(200, 200));
    let map = stage.add(float_map(16, noise));
    for path in gltf_files() {
        let Some(model) = Model::spawn(&mut stage, &path) else {
            continue;
        };
        for (tessellated, height) in [
            (Tessellated::level(3.0), 0.0),
            (default(), 0.0),
            (Tessellated::level(4.0), 0.02),
            (default(), 0.02),
        ] {
            stage.insert(
                model.root,
                (
                    tessellated,
                    Displacement::new(map.clone(), height * model.radius),
                ),
            );
            for ((_, source), baked) in model.parts.iter().zip(model.baked(&mut stage)) {
                let normals = attribute::<Vec3>(&baked, Mesh::ATTRIBUTE_NORMAL);
                assert!(
                    positions(&baked)
                        .iter()
                        .chain(&normals)
                        .all(|vector| vector.is_finite()),
                    "{path:?}"
                );
                let [before, after] = [source, &baked].map(|mesh| open_loops(&triangles(mesh)));
                assert!(
                    after <= before,
                    "{path:?}, {:?}, {height}: {after} open loops for {before}",
                    tessellated.detail
                );
            }
        }
        stage.world_mut().despawn(model.root);
    }
}

/// For each source triangle, how far the vertex made in its middle has left its plane, in sides.
fn bulges(name: &str) -> Vec<(Triangle, f32)> {
    let mut stage = Stage::new(uvec2(200, 200));
    stage.sun(vec3(-0.3, -1.0, -0.6), false);
    let model = Model::spawn(&mut stage, &sample_files(|path| path.ends_with(name))[0]).unwrap();
    // An even level puts a vertex in the middle of each triangle.
    stage.insert(model.root, Tessellated::level(4.0));
    let vertices: Vec<_> = model.baked(&mut stage).iter().flat_map(positions).collect();
    let bulge = |triangle @ [a, b, c]: Triangle| {
        let offsets = vertices.iter().map(|vertex| *vertex - (a + b + c) / 3.0);
        let nearest = offsets
            .min_by(|a, b| a.length().total_cmp(&b.length()))
            .unwrap();
        (
            triangle,
            nearest.dot(face_normal(triangle)).abs() / a.distance(b).max(a.distance(c)),
        )
    };
    (model.parts.iter())
        .flat_map(|(_, mesh)| triangles(mesh))
        .map(bulge)
        .collect()
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn by_default_the_sample_fox_is_rounded_and_walls_stay_flat() {
    let fox = bulges("Fox.glb");
    assert!(fox.iter().filter(|(_, bulge)| *bulge > 0.01).count() > fox.len() / 2);
    for model in ["Box.glb", "building-small-b.glb"].map(bulges) {
        let is_wall = |[a, b, c]: Triangle| {
            (b - a).cross(c - a).abs().max_element() > 0.02
                && face_normal([a, b, c]).abs().max_element() > 0.9999
        };
        let walls: Vec<_> = model
            .into_iter()
            .filter(|(triangle, _)| is_wall(*triangle))
            .collect();
        let bulging: Vec<_> = walls.iter().filter(|(_, bulge)| *bulge > 0.002).collect();
        assert!(
            walls.len() >= 12 && bulging.is_empty(),
            "{} of {} bulge: {bulging:?}",
            bulging.len(),
            walls.len()
        );
    }
}
