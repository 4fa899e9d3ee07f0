//! Seeded properties of the planner, with no GPU.

use std::time::Duration;

use bevy::{camera::CameraProjection, ecs::entity::EntityHashMap, platform::collections::HashMap};
use fastrand::Rng;

use super::*;
use crate::{
    common::heights::{self, HeightMaps},
    tessellation::{Displacement, background::Allowance, surface::LayerSettings, viewers::viewer},
};

const LIMITS: Limits = Limits {
    triangles: 4_000_000,
    input_bytes: 128 << 20,
    output_bytes: 100 << 20,
    has_compute: true,
};

/// A planner, and what it has answered.
#[derive(Default)]
struct Scene {
    planner: Planner,
    shown: EntityHashMap<Arc<GeneratedMesh>>,
    frames: u64,
}

/// An instance, with where it lies on the ground.
type Placed = (MeshInstance, Vec2);

impl Scene {
    fn plan(
        &mut self,
        changes: impl IntoIterator<Item = (u32, Option<Placed>)>,
        eye: Vec3,
        limits: Limits,
    ) {
        for (index, change) in changes {
            let entity = Entity::from_raw_u32(index).unwrap();
            let Some((instance, at)) = change else {
                self.planner.remove(entity);
                self.shown.remove(&entity);
                continue;
            };
            let place = Affine3A::from_translation(vec3(at.x, 0.0, at.y));
            self.planner
                .set_mesh(entity, instance, Placement::at(place, Vec3::ONE));
        }
        let place = Transform::from_translation(eye).looking_to(vec3(0.3, -1.0, 0.5), Vec3::Y);
        let lens = PerspectiveProjection {
            near: 0.01,
            ..default()
        }
        .get_clip_from_view();
        let viewers = Vec::from_iter(viewer(Entity::PLACEHOLDER, &place.into(), lens, 300.0, &[]));
        let refused = (self.planner.preparation).advance(
            Duration::ZERO,
            Duration::ZERO,
            &mut Allowance(u64::MAX),
        );
        assert!(refused.is_empty());
        self.planner.adopt();
        self.frames += 1;
        let answers = self.planner.plan(viewers, self.frames, limits).into_iter();
        self.shown
            .extend(answers.map(|(entity, result)| (entity, result.unwrap())));
    }

    /// Each entity's tiles, as the GPU gets them.
    fn plans(&self) -> EntityHashMap<Vec<u32>> {
        let plan = |mesh: &GeneratedMesh| {
            mesh.tiles
                .iter()
                .flat_map(|tile| tile.gpu_parts().concat())
                .collect()
        };
        self.shown
            .iter()
            .map(|(&entity, mesh)| (entity, plan(mesh)))
            .collect()
    }
}

fn tile(cuts: u32) -> Arc<Source> {
    Arc::new(Source::from_mesh(
        Plane3d::default().mesh().subdivisions(cuts).build(),
    ))
}

fn instance(source: &Arc<Source>, at: Vec2, settings: Tessellated) -> Placed {
    let instance = MeshInstance {
        source: source.clone(),
        asset: None,
        settings,
        maps: Vec::new(),
        is_posed: false,
        can_tile: true,
        is_shaded: false,
    };
    (instance, at)
}

/// An app with nothing but height maps.
fn maps() -> App {
    let mut app = App::new();
    heights::require(app.init_resource::<Assets<Image>>());
    app
}

fn add_map(app: &mut App, side: u32, offset: f32) -> (Handle<Image>, Layer) {
    let image =
        headless::textures::heights(side, |uv| headless::land::mountains(3.0 * uv + offset, 7));
    let map = app
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .add(image.clone());
    let displacement = Displacement::new(map.clone(), 0.2);
    (
        map,
        Layer::new(
            &LayerSettings::of(Some(&displacement), None, None)[0],
            &image,
            app.world().resource::<HeightMaps>(),
        )
        .unwrap(),
    )
}

#[test]
fn after_any_changes_to_touching_and_coincident_tiles_the_plans_are_those_of_a_fresh_planner() {
    let mut random = Rng::with_seed(1);
    let sources = [tile(0), tile(0), tile(1)];
    let (mut instances, mut scene) = (<[Option<Placed>; 8]>::default(), Scene::default());
    for step in 0..600 {
        let mut changes = Vec::new();
        for _ in 0..random.usize(1..4) {
            let (index, at) = (random.u32(..8), Vec2::X * random.u32(..3) as f32);
            let settings = Tessellated::level(random.u32(1..6) as f32);
            let source = match &instances[index as usize] {
                Some((old, _)) if random.bool() => &old.source,
                _ => &sources[random.usize(..3)],
            };
            instances[index as usize] =
                (random.u32(..4) > 0).then(|| instance(source, at, settings));
            changes.push((index, instances[index as usize].clone()));
        }
        scene.plan(changes, Vec3::Y, LIMITS);
        let mut fresh = Scene::default();
        fresh.plan((0..).zip(instances.clone()), Vec3::Y, LIMITS);
        assert!(scene.plans() == fresh.plans(), "step {step}");
    }
}

#[test]
fn under_any_moves_edits_and_settings_kept_tiles_and_new_ones_leave_no_crack() {
    let (mut random, mut app, mut scene) = (Rng::with_seed(2), maps(), Scene::default());
    let maps = [(300, 0.0), (70, 5.0)].map(|(side, offset)| add_map(&mut app, side, offset));
    let place = |index: u32| uvec2(index % 2, index / 2).as_vec2();
    let (source, limits) = (
        tile(1),
        Limits {
            has_compute: false,
            ..LIMITS
        },
    );
    let (mut eye, mut kept, mut made) = (vec3(0.5, 0.2, 0.5), 0, 0);
    for step in 0..60 {
        let mut changes = Vec::new();
        for index in (0..4).filter(|&index| step == 0 || step % 16 == 4 * index) {
            let settings = [
                Tessellated::level(5.0),
                Tessellated::pixel_error(3.0),
                default(),
                default(),
            ][random.usize(..4)];
            let mut chunk = instance(&source, place(index), settings);
            chunk.0.maps.push(maps[random.usize(..2)].1.clone());
            changes.push((index, Some(chunk)));
        }
        if step % 3 == 0 {
            let area = IRect::from_center_half_size(
                ivec2(random.i32(0..300), random.i32(0..300)),
                IVec2::splat(2),
            );
            crate::EditHeights::new(&maps[random.usize(..2)].0, area, |_, value| value + 0.05)
                .apply(app.world_mut());
        }
        eye += (vec3(random.f32(), 0.5, random.f32()) - 0.5) * 0.3 * random.f32().powi(4);
        let old: Vec<_> = scene
            .shown
            .values()
            .flat_map(|mesh| mesh.tiles.iter().map(|tile| tile.id))
            .collect();
        scene.plan(changes, eye, limits);

        let mut edges: HashMap<[[u32; 3]; 2], i32> = default();
        for (entity, mesh) in &scene.shown {
            let offset = place(entity.index_u32());
            for tile in &mesh.tiles {
                *if old.contains(&tile.id) {
                    &mut kept
                } else {
                    &mut made
                } += 1;
                for triangle in tile.mesh_from_cpu().unwrap().triangles().unwrap() {
                    let corners = triangle
                        .vertices
                        .map(|at| at + vec3(offset.x, 0.0, offset.y));
                    for [a, b] in [0, 1, 2].map(|side| [corners[side], corners[(side + 1) % 3]]) {
                        let is_rim = [0, 2]
                            .iter()
                            .any(|&axis| a[axis] == b[axis] && (a[axis] - 0.5).abs() == 1.0);
                        let [a, b] = [a, b].map(|at| (at + 0.0).to_array().map(f32::to_bits));
                        *edges.entry([a.min(b), a.max(b)]).or_default() +=
                            if is_rim { 0 } else { a.cmp(&b) as i32 };
                    }
                }
            }
        }
        assert_eq!(
            edges.values().filter(|&&uses| uses != 0).count(),
            0,
            "step {step}"
        );
    }
    assert!(
        kept > 300 && made > 300,
        "{kept} tiles were kept and {made} made"
    );
}

#[test]
fn all_morph_targets_together_stay_within_the_device() {
    let mut mesh = Plane3d::default().mesh().build();
    mesh.set_morph_targets(vec![default(); 50 * mesh.count_vertices()]);
    let instances = (0..20).map(|index| {
        let source = Arc::new(Source::from_mesh(mesh.clone()));
        (
            index,
            Some(instance(
                &source,
                Vec2::X * 3.0 * index as f32,
                Tessellated::level(64.0),
            )),
        )
    });
    let mut scene = Scene::default();
    scene.plan(instances, Vec3::Y, LIMITS);
    let total: u64 = scene
        .shown
        .values()
        .map(|mesh| mesh.added_morph_bytes())
        .sum();
    assert_eq!(scene.shown.len(), 20);
    assert!(
        (LIMITS.output_bytes * 3 / 4..=LIMITS.output_bytes).contains(&total),
        "{total}"
    );
}

#[test]
fn a_mesh_too_large_for_the_devices_buffers_is_made_in_tiles_on_the_cpu() {
    let mut scene = Scene::default();
    let limits = Limits {
        input_bytes: 16 << 20,
        output_bytes: 8 << 20,
        ..LIMITS
    };
    scene.plan(
        [(
            0,
            Some(instance(&tile(599), Vec2::ZERO, Tessellated::level(1.0))),
        )],
        Vec3::Y,
        limits,
    );
    let mesh = scene.shown.values().next().unwrap();
    assert_eq!(mesh.triangles, 2 * 600 * 600);
    assert!(mesh.tiles.len() > 2 && mesh.tiles.iter().all(|tile| tile.is_on_cpu));
}

#[test]
fn cups_that_stand_in_each_other_are_each_tried_against_few_others() {
    let (mut random, cup) = (
        Rng::with_seed(3),
        Cylinder::default().mesh().without_caps().build(),
    );
    let source = Arc::new(Source::from_mesh(cup));
    source.welded().unwrap();
    let place = |_| meetings::PlacedSource {
        source: source.clone(),
        transform: Affine3A::from_translation(vec3(random.f32(), random.f32(), random.f32())),
    };
    let (cups, mut index) = (
        Vec::from_iter((0..3000).map(place)),
        crowds::BorderIndex::default(),
    );
    let insert = |cup| {
        index
            .insert(Entity::from_raw_u32(cup).unwrap(), |other| {
                &cups[other.index_u32() as usize]
            })
            .len()
    };
    let tries: usize = (0..3000).map(insert).sum();
    assert!(tries < 3 * cups.len(), "{tries}");
}
